"""Finds a model for commands that run outside the service."""

import re
from collections.abc import Mapping

from thali.domain.errors import BadInput, Conflict
from thali.store import models
from thali.store.store import Store
from thali_schema.models import EncoderSpec, ModelSpec, is_default_name
from thali_schema.words import Modality


def find_model(store: Store, name: str | None) -> ModelSpec:
    """A model by name, or the active one."""
    with store.read() as connection:
        return models.active(connection) if name is None else models.named(connection, name)


def check_new_name(store: Store, name: str) -> None:
    """Call it before the long work of making a model."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}", name):
        raise BadInput("a model's name has up to 64 letters, digits, dots, dashes or underscores")
    with store.read() as connection:
        if name in models.names(connection):
            raise Conflict(f"a model named '{name}' exists, and models never change")
    if is_default_name(name):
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
