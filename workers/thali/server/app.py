"""The API, put together and served."""

import gc
import socket
from importlib.metadata import version
from types import FrameType

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi_offline import FastAPIOffline

from thali.channels.courier import Courier
from thali.domain.errors import SetupError
from thali.server import console, problems
from thali.server.alerts.dispatcher import Dispatcher
from thali.server.api import (
    audio_routes,
    complaint_routes,
    feed_routes,
    health_routes,
    incident_routes,
    intake_routes,
    metrics,
    openapi,
    photo_routes,
    place_routes,
    report_routes,
)
from thali.server.channels import contact_routes, kobo_routes, whatsapp_routes
from thali.server.console import drafts, failures
from thali.server.middleware import AccessMiddleware
from thali.server.service import Service

_ROUTES = (
    intake_routes,
    feed_routes,
    complaint_routes,
    photo_routes,
    audio_routes,
    place_routes,
    contact_routes,
    whatsapp_routes,
    kobo_routes,
    incident_routes,
    report_routes,
    health_routes,
    metrics,
)
_API_FOLDERS = {"v1", "healthz", "readyz", "metrics", "docs", "openapi.json", "static-offline-docs"}


async def _refuse(request: Request, error: Exception) -> Response:
    """A program gets a problem document, even at a wrong address. A person gets a page."""
    sends_key = request.headers.get("authorization", "").lower().startswith("bearer ")
    is_astray = sends_key and "route" not in request.scope
    if is_astray or request.scope["path"][1:].partition("/")[0] in _API_FOLDERS:
        return problems.response_for(error)
    return await failures.answer(request, error)


def build_app(service: Service) -> FastAPI:
    app = FastAPIOffline(
        title="thali",
        summary="Send school-meal complaints in; poll their severity.",
        version=version("thali"),
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.service = service
    app.state.metrics = metrics.Metrics(service.store)
    for routes in _ROUTES:
        app.include_router(routes.router)
    console.install(app)
    for kind in (*problems.EXPECTED, Exception):
        app.add_exception_handler(kind, _refuse)
    app.add_middleware(AccessMiddleware, service=service, refuse=_refuse)
    app.add_middleware(drafts.DraftMiddleware)
    openapi.complete(app)
    return app


def listen(host: str, port: int) -> tuple[socket.socket, str]:
    """Take the port first, so that one in use fails before any model loads. Gives its URL too."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise SetupError(f"cannot listen on {host}, port {port}: {error.strerror}") from error
    return listener, _url_of(listener, host)


def _url_of(listener: socket.socket, host: str = "") -> str:
    address, port = listener.getsockname()[:2]
    local = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address, host or address)
    return f"http://[{local}]:{port}" if ":" in local else f"http://{local}:{port}"


class Server(uvicorn.Server):
    def __init__(self, service: Service) -> None:
        config = uvicorn.Config(
            build_app(service),
            log_config=None,
            access_log=False,  # a query can hold a complaint's words
            server_header=False,
            lifespan="off",
            timeout_keep_alive=75,
            timeout_graceful_shutdown=10,
        )
        super().__init__(config)
        self._service = service
        gc.freeze()  # else each full collection spends 50 ms on objects from imports

    def run(self, sockets: list[socket.socket] | None = None) -> None:
        store, own_url = self._service.store, _url_of(sockets[0]) if sockets else ""
        with Courier(store, self._service.wake), Dispatcher(store, own_url):
            super().run(sockets)

    def stop(self) -> None:
        """Answer the open requests, the long polls at once, and end."""
        self._service.long_polls.closing = True
        self.should_exit = True

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        # Unlike uvicorn's own, this does not raise the signal again: workers finish first.
        self.force_exit = self.should_exit
        self.stop()
