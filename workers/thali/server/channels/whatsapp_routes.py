"""WhatsApp's webhook."""

import hmac
import logging

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from starlette.concurrency import run_in_threadpool

from thali.channels.whatsapp.receiving import receive
from thali.domain.errors import Forbidden, Malformed, Unauthenticated
from thali.server.channels import webhooks
from thali.server.service import Shared

log = logging.getLogger(__name__)
router = APIRouter(prefix="/v1/channels", include_in_schema=False)


@router.get("/whatsapp")
async def verify_whatsapp(request: Request, service: Shared) -> Response:
    token = webhooks.require(service.store.settings.whatsapp_verify_token)
    query = request.query_params
    is_known = webhooks.is_same(query.get("hub.verify_token", ""), token)
    if not is_known or query.get("hub.mode") != "subscribe":
        raise Forbidden("this is no subscription with THALI_WHATSAPP_VERIFY_TOKEN")
    headers = {"X-Content-Type-Options": "nosniff"}
    return PlainTextResponse(query.get("hub.challenge", ""), headers=headers)


@router.post("/whatsapp")
async def take_whatsapp(request: Request, service: Shared) -> Response:
    secret = webhooks.require(service.store.settings.whatsapp_app_secret)
    signature = request.headers.get("x-hub-signature-256", "")
    body = await webhooks.read_body(request) if signature else b""
    right = hmac.new(secret.encode(), body, "sha256").hexdigest()
    if not webhooks.is_same(signature.lower(), f"sha256={right}"):
        log.warning("a WhatsApp request was not signed with THALI_WHATSAPP_APP_SECRET")
        raise Unauthenticated("X-Hub-Signature-256 is missing or wrong")
    await service.check_schema_once()
    try:
        await run_in_threadpool(lambda: receive(service.store, service.wake, webhooks.parse(body)))
    except Malformed:  # Meta would send the same bytes for a week
        log.error("WhatsApp sent a body that is not a JSON object")
    return Response()
