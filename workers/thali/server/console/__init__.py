"""The officers' console: pages rendered on the server, under a strict content security policy."""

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
    queue,
    sign_in,
)


def install(app: FastAPI) -> None:
    app.state.decoders = photos.new_decoders()
    for pages in (sign_in, queue, export, complaint, photos, filing, incidents, overview):
        app.include_router(pages.router, include_in_schema=False)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
