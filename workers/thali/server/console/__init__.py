"""The officers' console: pages rendered on the server, under a strict content security policy."""

import asyncio
from pathlib import Path

from fastapi import FastAPI
from starlette.staticfiles import StaticFiles


def install(app: FastAPI) -> None:
    # Not at the top: alerts are worded by `console.language`, and a page here imports them.
    from thali.server.console import (
        alarm,
        alert_rules,
        complaint,
        export,
        filing,
        incidents,
        overview,
        photos,
        pickers,
        queue,
        report,
        sign_in,
        voice_notes,
    )

    # A queue asks for dozens of thumbnails at once. They wait holding no thread and no memory.
    # The API's photo route shares these turns.
    app.state.decoders = asyncio.Semaphore(2)
    app.state.players = asyncio.Semaphore(2)  # apart, so that a long voice note holds up no photo
    app.state.testers = asyncio.Semaphore(8)  # each holds a thread while a receiver hangs
    app.state.alarm = alarm.Watch()
    of_a_complaint = (complaint, photos, voice_notes)
    for pages in (sign_in, queue, export, *of_a_complaint, filing, pickers, incidents, overview):
        app.include_router(pages.router, include_in_schema=False)
    for pages in (report, alarm, alert_rules):
        app.include_router(pages.router, include_in_schema=False)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
