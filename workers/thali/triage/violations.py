"""What a complaint's row keeps of its violations, for the filter and for incidents. No I/O.

The quotes stay in the results alone.
"""

from thali.domain.outbreak_signs import Sign, sign_of
from thali.store.complaint_rows import ComplaintHead
from thali.triage.incidents.missed_meals import MOST_DAYS
from thali_schema.results import Result
from thali_schema.words import Category, Modality


def note(row: ComplaintHead, result: Result, *, may_raise_incidents: bool) -> None:
    """Change a locked complaint's row in memory. The caller saves it."""
    categories = {str(each.category) for each in result.violations}
    days, sign = _days_told(result), int(sign_of(result))
    if result.status == "provisional":  # the part that told of the rest may be the pending one
        categories.update(row.categories.split())
        days = max(days, row.missed_days)
    if not may_raise_incidents:
        # A model that names nothing takes nothing back, or a rollback could not restore it.
        days = min(days, row.missed_days) if categories else row.missed_days
        sign = min(sign, row.outbreak_sign)
    row.categories, row.missed_days, row.outbreak_sign = " ".join(sorted(categories)), days, sign


def erase(row: ComplaintHead) -> None:
    row.categories, row.missed_days, row.outbreak_sign = "", 0, Sign.FOOD


def _days_told(result: Result) -> int:
    """With no count, only the day of the report is sure. Incidents read the metadata themselves."""
    told = (
        min(each.days or 1, MOST_DAYS)
        for each in result.violations
        if each.category == Category.NO_MEALS and each.modality != Modality.METADATA
    )
    return max(told, default=0)
