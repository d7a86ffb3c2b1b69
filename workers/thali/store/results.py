"""A complaint's revisions."""

from collections.abc import Collection, Iterable, Sequence

from sqlalchemy import Connection, and_, bindparam, select

from thali.domain.reasons import CodedReason
from thali.store.complaint_rows import CASE_COLUMNS, ComplaintHead, case_values
from thali.store.complaints import updating
from thali.store.dialects import pack, prepared
from thali.store.scope import EVERYWHERE, Scope
from thali_schema.db.tables import complaints, results
from thali_schema.results import Result
from thali_schema.words import Severity

c = results.c
_NEWEST = and_(c.complaint_key == complaints.c.key, c.revision == complaints.c.revision)
_CURRENT = and_(_NEWEST, complaints.c.scored_version == complaints.c.version)
_WITH_CURRENT = complaints.outerjoin(results, _CURRENT)
_BY_ID = select(c.document).select_from(_WITH_CURRENT).where(complaints.c.id == bindparam("id"))


class StoredResult(Result):
    """A result with the codes of its reasons. The console translates those; the API omits them."""

    reason_codes: Sequence[CodedReason] = ()


def as_served(document: str) -> str:
    """A stored result as the API gives it: without the codes, and always with `violations`.

    The JSON need not be parsed: the codes come last, and inside a string `"` would be escaped.
    """
    public = document.removesuffix("}").partition(',"reason_codes":')[0]
    return public + ("}" if ',"violations":' in public else ',"violations":[]}')


def _reach(result: Result) -> int:
    """The gravest `min_severity` of the feed that lets this revision through."""
    if result.needs_review or result.status == "erased":
        return Severity.CRITICAL.rank
    return max((level.rank for level in (result.severity, result.label) if level), default=0)


_NOTED = (
    *("revision", "severity", "needs_review", "reach", "scored_version", *CASE_COLUMNS),
    *("categories", "missed_days", "outbreak_sign"),
)
_note_newest = prepared(lambda dialect: updating(dialect, *_NOTED))


def note_newest(
    connection: Connection, revisions: Sequence[tuple[ComplaintHead, StoredResult]], *, scored: bool
) -> list[dict[str, object]]:
    """Save each locked complaint's case and its new revision's figures. Gives the feed's rows."""
    noted, rows = [], []
    for complaint, result in revisions:
        both = {"revision": result.revision, "reach": max(complaint.reach, _reach(result))}
        figures = {
            "severity": result.severity.rank if result.severity else None,
            "needs_review": result.needs_review,
            "scored_version": complaint.version if scored else complaint.scored_version,
            "categories": complaint.categories,
            "missed_days": complaint.missed_days,
            "outbreak_sign": complaint.outbreak_sign,
        }
        noted.append(case_values(complaint) | figures | both)
        rows.append({"complaint_key": complaint.key, "document": result.model_dump_json(), **both})
    connection.execute(_note_newest(connection), pack(noted))
    return rows


def history(connection: Connection, key: int) -> list[Result]:
    query = select(c.document).where(c.complaint_key == key).order_by(c.revision)
    return [Result.model_validate_json(document) for document in connection.scalars(query)]


def newest(connection: Connection, keys: Collection[int]) -> dict[int, StoredResult]:
    if not keys:
        return {}
    query = select(c.complaint_key, c.document).join(complaints, _NEWEST)
    rows = connection.execute(query.where(complaints.c.key.in_(keys)))
    return {key: StoredResult.model_validate_json(document) for key, document in rows}


def current_by_id(
    connection: Connection, ids: Iterable[str], scope: Scope = EVERYWHERE
) -> dict[str, Result]:
    """Only results that have seen their complaint's present inputs."""
    query = select(complaints.c.id, c.document).join(results, _CURRENT)
    rows = connection.execute(query.where(complaints.c.id.in_(ids), scope.condition()))
    return {complaint_id: Result.model_validate_json(document) for complaint_id, document in rows}


def current(connection: Connection, complaint_id: str, scope: Scope) -> tuple[bool, Result | None]:
    """Whether the scope holds this complaint, and the newest result of its present inputs."""
    query = _BY_ID if scope == EVERYWHERE else _BY_ID.where(scope.condition())
    row = connection.execute(query, {"id": complaint_id}).first()
    if row is None or row.document is None:
        return row is not None, None
    return True, Result.model_validate_json(row.document)
