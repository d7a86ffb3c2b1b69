"""Finds a model for commands that run outside the service."""

import re
from collections.abc import Mapping
from pathlib import Path

from thali import bundled
from thali.errors import BadInput, Conflict, NotFound
from thali.evidence import FileSource
from thali.settings import Settings, sqlite_url
from thali.store import models
from thali.store.store import Store
from thali_schema.models import EncoderSpec, ModelSpec
from thali_schema.words import Modality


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


def check_new_name(store: Store, name: str) -> None:
    """Call it before the long work of making a model."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}", name):
        raise BadInput("a model's name has up to 64 letters, digits, dots, dashes or underscores")
    with store.read() as connection:
        if name in models.names(connection):
            raise Conflict(f"a model named '{name}' exists, and models never change")
    if re.fullmatch(r"default-\d+", name):
        raise BadInput(f"the name '{name}' is kept for a model that ships with thali")


def default_for(store: Store, encoders: Mapping[Modality, EncoderSpec]) -> ModelSpec | None:
    """The newest default model that reads these encoders' vectors of photos and texts."""
    with store.read() as connection:
        specs = [models.named(connection, name) for name in reversed(models.names(connection))]
    for spec in specs:
        alike = all(spec.encoders[m] == encoders[m] for m in (Modality.IMAGE, Modality.TEXT))
        if spec.kind == "default" and alike:
            return spec
    return None
