"""What one row says, and how several rows add up to one complaint."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from thali_schema import limits
from thali_schema.field_names import FIELDS
from thali_schema.values import COUNT_FIELDS, Scalar


@dataclass(slots=True)
class Parts:
    text: str = ""
    photos: list[str] = field(default_factory=list)
    metadata: dict[str, Scalar] = field(default_factory=dict)
    label: str = ""
    warnings: list[str] = field(default_factory=list)
    audio: list[str] = field(default_factory=list)

    @property
    def files(self) -> list[str]:
        return self.photos + self.audio


def joined(rows: Sequence[Parts], *, add_up: bool) -> Parts:
    """With `add_up`, the rows count different children; without, the same ones."""
    if len(rows) == 1:
        return rows[0]
    whole = Parts(
        "\n".join(dict.fromkeys(row.text for row in rows if row.text)),
        list(dict.fromkeys(name for row in rows for name in row.photos)),
        label=next((row.label for row in rows if row.label), ""),
        warnings=[warning for row in rows for warning in row.warnings],
        audio=list(dict.fromkeys(name for row in rows for name in row.audio)),
    )
    values: dict[str, list[Scalar]] = {}
    for row in rows:
        for name, value in row.metadata.items():
            values.setdefault(name, []).append(value)
    for name, given in values.items():
        numbers = [value for value in given if not isinstance(value, str)]
        if name in COUNT_FIELDS and numbers:
            count = sum(numbers) if add_up and name == "children_ill" else max(numbers)
            words = [value for value in given if isinstance(value, str)]
            given = [count, *words] if count else [*words, count]  # "many" beats 0
        first, *others = dict.fromkeys(given)
        whole.metadata[name] = first
        if others and name in FIELDS:
            whole.metadata[f"{name} in other rows"] = _listed(others)
        elif others:
            whole.metadata[name] = _listed([first, *others])
    return whole


def _listed(values: Sequence[Scalar]) -> str:
    return " | ".join(map(str, values))[: limits.TEXT_CHARACTERS]
