"""Finds a model for commands that run outside the service."""

from pathlib import Path

from thali import bundled
from thali.errors import NotFound
from thali.evidence import FileSource
from thali.settings import Settings, sqlite_url
from thali.store import models
from thali.store.store import Store
from thali_schema.models import ModelSpec


def open_model(name: str | None) -> tuple[ModelSpec, FileSource]:
    """A model by name, or the active one. Where there is no database yet, none is made."""
    settings = Settings.from_environment()
    at_home = settings.database_url == sqlite_url(settings.home)
    if at_home and not Path(settings.home, "thali.db").exists():
        default = bundled.default_spec()
        if name not in (None, default.name):
            raise NotFound(f"no model is named '{name}'; there is: {default.name}")
        return default, bundled.default_file
    store = Store(settings)
    store.make_ready()
    with store.read() as connection:
        spec = models.active(connection) if name is None else models.named(connection, name)
    return spec, store.model_file
