"""What a user can say about a file."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias

from thali_schema.dates import DateOrder

DecimalMark: TypeAlias = Literal["point", "comma"]


@dataclass(frozen=True)
class ReadOptions:
    mapping: Sequence[tuple[str, str]] = ()
    """Pairs of a field and its header. An empty header turns the field's recognition off."""
    photos: Path | None = None
    """Searched for photos and voice notes before the file's own folder."""
    id_prefix: str = ""
    date_order: DateOrder | None = None
    """For columns whose own values do not settle it."""
    decimal_mark: DecimalMark | None = None
    sheet: str | None = None
    """The one sheet of a workbook to read, instead of all that hold complaints."""
    encoding: str = "utf-8-sig"
    metadata_only: bool = False
    """Accept a file that has no column of texts or photos."""
    needs_ids: bool = True
    """If not, as for a school list, rows get no IDs of their own, which is faster."""
    is_district: Callable[[str], bool] | None = None
    """Checks a sheet's name before it is taken for its rows' district."""
