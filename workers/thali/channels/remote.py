"""Calls to a channel's service: only to its configured hosts, and bounded in time and size."""

import time
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import httpx

from thali.domain.errors import ThaliError
from thali.settings import origins_in

SILENCE_SECONDS = 20.0
WHOLE_SECONDS = 120.0
_REDIRECTS = 5
_SMALL_BYTES = 2**20


class Failure(ThaliError):
    """A call that may succeed later. With a `cure`, only once an operator has acted."""

    def __init__(self, cause: str, cure: str | None = None) -> None:
        super().__init__(cause)
        self.fault = cure and f"{cause}; {cure}"


class Unanswered(Failure):
    """The service may have acted on it."""


class Hopeless(Failure):
    """Trying again cannot help."""


@dataclass(frozen=True)
class Answer:
    status: int
    body: bytes


def _origin(url: httpx.URL) -> tuple[str, str, int | None]:
    return url.scheme, url.host, url.port


class Remote:
    def __init__(self, name: str, url: str, media_hosts: str, authorization: str) -> None:
        self.name, self.url = name, url
        self._origins = {_origin(httpx.URL(each)) for each in (url, *origins_in(media_hosts))}
        self._authorization = authorization

    @cached_property
    def _client(self) -> httpx.Client:
        return httpx.Client(timeout=SILENCE_SECONDS, headers={"Accept-Encoding": "identity"})

    def call(self, address: str, json: Any = None, most_bytes: int = _SMALL_BYTES) -> Answer:
        """A GET, or with `json` a POST. No error quotes the address, which may name a person."""
        deadline = time.monotonic() + WHOLE_SECONDS
        method = "GET" if json is None else "POST"
        try:
            url = httpx.URL(address)
            for _ in range(_REDIRECTS):
                headers = self._headers_for(url)
                with self._client.stream(method, url, json=json, headers=headers) as response:
                    if not response.has_redirect_location:
                        body = self._body(response, most_bytes, deadline)
                        return Answer(response.status_code, body)
                    url = url.join(response.headers["location"])
        except httpx.InvalidURL:
            raise Hopeless(f"{self.name} gave an address that is not valid") from None
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError):
            cure = "check this machine's network, and the channel's address"
            raise Failure(f"{self.name} cannot be reached", cure) from None
        except httpx.HTTPError:
            raise Unanswered(f"{self.name} did not answer") from None
        raise Failure(f"{self.name} redirects without end")

    def _headers_for(self, url: httpx.URL) -> dict[str, str]:
        if _origin(url) not in self._origins or url.userinfo:
            host = f"{url.scheme}://{url.netloc.decode()}"[:100]
            cure = f"if you trust it, add it to THALI_{self.name.upper()}_MEDIA_HOSTS"
            raise Failure(f"{self.name} points to {host}, which is not configured", cure)
        # S3 refuses a signed link that comes with a token as well.
        is_signed = "X-Amz-Signature" in url.params or "AWSAccessKeyId" in url.params
        return {} if is_signed else {"Authorization": self._authorization}

    def _body(self, response: httpx.Response, most_bytes: int, deadline: float) -> bytes:
        body = bytearray()
        for chunk in response.iter_bytes():
            body += chunk
            if len(body) > most_bytes:
                raise Hopeless(f"it is larger than {most_bytes // 2**20} MB")
            if time.monotonic() > deadline:
                raise Unanswered(f"{self.name} answered too slowly")
        return bytes(body)


def back_off(attempts: int) -> float:
    """Seconds until the next attempt."""
    return min(2.0 ** min(attempts, 10), 600)
