"""Meta's Graph API: media and text messages."""

import json
from typing import Any
from urllib.parse import quote

from thali.channels.remote import Answer, Failure, Hopeless, Remote
from thali.channels.whatsapp.payload import inside
from thali.settings import Settings
from thali.store.chats import Chat

_BAD_TOKEN = {0, 3, 10, 190, *range(200, 300), 131005}
# Outside the reply window; she cannot be reached; she has blocked such messages.
_UNDELIVERABLE = {131047, 131026, 131021, 131050}


class Graph:
    def __init__(self, settings: Settings) -> None:
        token = f"Bearer {settings.whatsapp_access_token}"
        hosts = settings.whatsapp_media_hosts
        self._remote = Remote("WhatsApp", settings.whatsapp_graph_url, hosts, token)

    def media(self, media_id: str, most_bytes: int) -> bytes:
        """Its address lasts five minutes, so each attempt asks for a new one."""
        found = _checked(self._remote.call(f"{self._remote.url}/{quote(media_id, safe='')}"))
        if not isinstance(address := inside(_parsed(found), "url"), str):
            raise Failure("WhatsApp gave no address for it")
        return _checked(self._remote.call(address, most_bytes=most_bytes)).body

    def send(self, chat: Chat, text: str, mark: str) -> None:
        """`mark` comes back with the message's statuses."""
        message = {
            "messaging_product": "whatsapp",
            "recipient_type": "individual",
            **({"to": chat.phone} if chat.phone else {"recipient": chat.user_id}),
            "type": "text",
            "text": {"body": text, "preview_url": False},
            "biz_opaque_callback_data": mark,
        }
        number = quote(chat.number_id or "", safe="")
        _checked(self._remote.call(f"{self._remote.url}/{number}/messages", message))


def _parsed(answer: Answer) -> Any:
    try:
        return json.loads(answer.body)
    except ValueError:
        return None


def _checked(answer: Answer) -> Answer:
    if 200 <= answer.status < 300:
        return answer
    code = inside(_parsed(answer), "error", "code")
    code = code if isinstance(code, int) else None
    if answer.status == 401 or code in _BAD_TOKEN:
        cure = "set THALI_WHATSAPP_ACCESS_TOKEN to a system user's token, and restart the API"
        raise Failure("WhatsApp refuses the access token", cure)
    cause = f"WhatsApp answered {answer.status}" + (f" with error {code}" if code else "")
    if code in _UNDELIVERABLE or answer.status == 410:
        raise Hopeless(cause)
    # Meta gives 400 for rate limits and unpaid bills too, so that is no reason to give up.
    is_refusal = answer.status < 500 and answer.status != 429
    raise Failure(cause, "look it up in Meta's list of error codes" if is_refusal else None)
