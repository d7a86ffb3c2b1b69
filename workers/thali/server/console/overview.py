"""The overview: a month's complaints, those that wait, and how often officers correct a level."""

from datetime import UTC, date, datetime

from fastapi import Request, Response

from thali.domain.days import INDIA
from thali.server.console import pages, plots
from thali.server.console.session import Reader
from thali.server.service import Shared
from thali.store import counts, jobs, models, workers
from thali.triage import daily_counts, months, waiting, workflow
from thali_schema.reports import Month
from thali_schema.words import Pool

router = pages.new_router()
_MOST_PLACES = 12
_SCORING = {pool for pool in Pool if not pool.is_optional}


@router.get("/overview")
def overview_page(
    request: Request, service: Shared, caller: Reader, month: Month | None = None
) -> Response:
    now, scope = datetime.now(UTC), caller.scope
    today = now.astimezone(INDIA).date()
    with service.store.read() as connection:
        uncounted = waiting.uncounted(connection, scope)
        busy = daily_counts.first_and_last(connection, scope) + [each.day for each in uncounted]
        # The latest month with a complaint, so that imported history shows too.
        latest = max(busy, default=today).replace(day=1)
        shown = date.fromisoformat(f"{month}-01") if month else latest
        figures = months.figures(connection, scope, shown, uncounted)
        backlog = waiting.backlog(connection, scope, uncounted)
        unplaced = counts.unplaced(connection, scope)
        working = {worker.pool for worker in workers.recent(connection) if worker.works}
        notes_wait = jobs.any_waiting(connection, Pool.AUDIO)
        corrections = workflow.corrections(connection, scope, models.active(connection).name)
    choices = months.between(min([*busy, shown, today]), max(shown, today))
    return pages.render(
        request,
        "overview.html",
        month=shown,
        months=choices,
        previous=max((each for each in choices if each < shown), default=None),
        following=min((each for each in choices if each > shown), default=None),
        figures=figures,
        top=plots.axis_top(max(sum(counts.values()) for counts in figures.days.values())),
        places=list(figures.places.items())[:_MOST_PLACES],
        stack=plots.stack,
        grave=months.grave,
        backlog=backlog.size,
        longest_wait=backlog.oldest and max(0, (now - backlog.oldest).total_seconds()),
        # A level takes a worker that reads some part, and one that fuses.
        stopped=Pool.FUSION not in working or len(working & _SCORING) == 1,
        partly_stopped=not working >= _SCORING,
        transcribing_stopped=notes_wait and Pool.AUDIO not in working,
        corrections=corrections,
        unplaced=unplaced,
    )
