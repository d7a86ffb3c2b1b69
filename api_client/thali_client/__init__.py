"""The client of a thali server. `thali_client.files` reads complaints from files."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from thali_client.clients import AsyncClient, Client

__all__ = ["AsyncClient", "Client"]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        # Loaded on first use, so that commands which only need `errors` start quickly.
        if name not in __all__:
            raise AttributeError(f"module 'thali_client' has no attribute '{name}'")
        from thali_client import clients

        return getattr(clients, name)
