"""The officers' console: pages rendered on the server, under a strict content security policy."""

import asyncio
from pathlib import Path

from fastapi import FastAPI
from starlette.staticfiles import StaticFiles

from thali.server.console import (
    complaint,
    export,
    filing,
    incidents,
    overview,
    photos,
    pickers,
    queue,
    sign_in,
)


def install(app: FastAPI) -> None:
    # A queue asks for dozens of thumbnails at once. They wait holding no thread and no memory.
    # The API's photo route shares these turns.
    app.state.decoders = asyncio.Semaphore(2)
    for pages in (sign_in, queue, export, complaint, photos, filing, pickers, incidents, overview):
        app.include_router(pages.router, include_in_schema=False)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
