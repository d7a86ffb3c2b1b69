"""Where alerts go: a signed webhook, or a service that Apprise knows.

An address may hold a password or a token, so no error or log line quotes one.
"""

import base64
import logging
import secrets
from datetime import UTC, datetime
from functools import cache
from typing import TYPE_CHECKING

import httpx
from standardwebhooks import Webhook

from thali.domain.errors import BadInput, ThaliError

if TYPE_CHECKING:
    from apprise import NotifyBase

SILENCE_SECONDS = 10.0
_LONGEST_ADDRESS = 4000
_NOT_UNDERSTOOD = (
    "this is neither an http(s):// address nor one that Apprise understands, such as "
    "mailtos://USER:PASSWORD@HOST?to=ADDRESS or tgram://TOKEN/CHAT"
)
_WITH_PUBLIC_HOST = ("http", "https", "mailto", "mailtos")  # another's host may be its token

logging.getLogger("apprise").disabled = True  # its lines quote addresses and answers


class NotDelivered(ThaliError):
    pass


def check(url: str) -> str | None:
    """Gives a new signing secret, if it is a webhook."""
    if len(url) > _LONGEST_ADDRESS or not url.isprintable():
        raise BadInput(_NOT_UNDERSTOOD, "url")
    if not url.lower().startswith(("http://", "https://")):
        _service(url)
        return None
    try:
        parsed = httpx.URL(url)
    except httpx.InvalidURL:
        parsed = None
    if not (parsed and parsed.host and (parsed.port or 1) < 2**16) or " " in url:
        raise BadInput("the webhook's address needs a host, a valid port and no spaces", "url")
    return f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}"


def shown(url: str) -> str:
    scheme = url.partition(":")[0].lower()
    if scheme not in _WITH_PUBLIC_HOST:
        return f"{scheme}://…"
    host = httpx.URL(url).host if scheme.startswith("http") else _service(url).host
    return f"{scheme}://{host}/…"


def recipients(url: str) -> int:
    return len(_service(url))


def _service(url: str) -> "NotifyBase":
    from apprise import Apprise, AppriseAsset  # it takes a while, and many have only webhooks

    # An address can name a template to read and send, and an admin's key is no key to this disk.
    asset = AppriseAsset(
        app_id="thali", app_desc="thali", app_url="", allow_path=[], allow_url=[], async_mode=False
    )
    if (service := Apprise.instantiate(url, asset)) is None:
        raise BadInput(_NOT_UNDERSTOOD, "url")
    return service


def tell(url: str, title: str, body: str) -> None:
    from apprise import Apprise, NotifyFormat, NotifyType

    service = _service(url)
    with Apprise(service).notify(body, title, NotifyType.WARNING, NotifyFormat.TEXT) as result:
        if not result:
            raise NotDelivered(f"{service.service_name} cannot be reached, or refuses the message")


@cache
def _client() -> httpx.Client:
    unlimited = httpx.Limits(max_connections=None, max_keepalive_connections=0)
    return httpx.Client(timeout=SILENCE_SECONDS, limits=unlimited, headers={"User-Agent": "thali"})


def post(url: str, secret: str, message_id: str, body: str) -> None:
    """By Standard Webhooks. No redirect is followed, and no answer is read."""
    now = datetime.now(UTC)
    headers = {
        "content-type": "application/json",
        "webhook-id": message_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Webhook(secret).sign(message_id, now, body),
    }
    try:
        with _client().stream("POST", url, content=body, headers=headers) as response:
            if not response.is_success:
                raise NotDelivered(f"the receiver answered {response.status_code}")
    except (httpx.ConnectError, httpx.ConnectTimeout) as error:
        is_untrusted = "CERTIFICATE_VERIFY_FAILED" in str(error)
        fault = "'s certificate is not trusted" if is_untrusted else " cannot be reached"
        raise NotDelivered(f"the receiver{fault}") from None
    except httpx.HTTPError:
        raise NotDelivered("the receiver did not answer") from None
