"""Which server to call, and with which key."""

import ipaddress
from dataclasses import dataclass, field
from pathlib import Path

import httpx

from thali_client.errors import ConfigError
from thali_schema.home import DEFAULT_URL, ClientSettings


@dataclass(frozen=True)
class Target:
    url: str
    key: str = field(repr=False)
    is_local: bool


def find_target(url: str | None, key: str | None) -> Target:
    settings = ClientSettings()
    home_url = _contents(settings.server_url_file).rstrip("/")
    url = (url or settings.url or home_url or DEFAULT_URL).strip().rstrip("/")
    is_local = _is_loopback(_host(url)) or url == home_url
    key = (key or settings.api_key).strip()
    if not key and not is_local:
        raise ConfigError(f"set THALI_API_KEY for {url}: the home's key stays on this machine")
    key = key or _contents(settings.first_key_file)
    if not key:
        raise ConfigError(
            "no API key: set THALI_API_KEY, or run 'thali serve', "
            f"which makes one in {settings.home}"
        )
    if not (key.isascii() and key.isprintable()):
        raise ConfigError("the API key holds characters that no key has")
    return Target(url, key, is_local)


def _host(url: str) -> str:
    try:
        parsed = httpx.URL(url)
    except httpx.InvalidURL:
        parsed = httpx.URL()
    if parsed.scheme not in ("http", "https") or not parsed.host or parsed.userinfo or parsed.query:
        raise ConfigError("the server's address (THALI_URL) must look like http://host:8000")
    return parsed.host


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _contents(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8").strip()
    except OSError:
        return ""
