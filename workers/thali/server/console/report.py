"""The monthly report as a page to print, and as files."""

from typing import Annotated
from urllib.parse import urlencode

from fastapi import Query, Request, Response
from starlette.concurrency import run_in_threadpool

from thali.domain.days import INDIA
from thali.domain.places.area import TIERS, Area
from thali.server.console import pages, pickers, plots, report_files, report_tables
from thali.server.console.filters import QueueFilters
from thali.server.console.language import Language
from thali.server.console.session import Reader
from thali.server.service import Service, Shared
from thali.store.scope import Scope
from thali.triage.daily_counts import COUNTS
from thali.triage.reports import monthly
from thali_schema.reports import ReportRequest

router = pages.new_router()
Wanted = Annotated[ReportRequest, Query()]


async def download(service: Service, scope: Scope, wanted: ReportRequest, t: Language) -> Response:
    def answer() -> Response:
        report, kind = (
            monthly.build(service.store, scope, wanted),
            report_files.KINDS[wanted.format],
        )
        name = report_files.file_name(report) + kind.ending
        headers = {"Content-Disposition": f'attachment; filename="{name}"'}
        if wanted.format == "json":
            headers.clear()
        return Response(kind.write(report, t), headers=headers, media_type=kind.media_type)

    async with service.reports:
        return await run_in_threadpool(answer)


@router.get("/report/file")
async def report_file(
    request: Request, service: Shared, caller: Reader, wanted: Wanted
) -> Response:
    return await download(service, caller.scope, wanted, pages.language_of(request))


@router.get("/report")
async def report_page(
    request: Request, service: Shared, caller: Reader, wanted: Wanted
) -> Response:
    async with service.reports:
        return await run_in_threadpool(_page, request, service, caller.scope, wanted)


def _page(request: Request, service: Service, scope: Scope, wanted: ReportRequest) -> Response:
    report, t = monthly.build(service.store, scope, wanted), pages.language_of(request)
    chosen = report.model_dump(include={"month", *TIERS}, exclude_none=True)
    area = Area(report.state, report.district, report.block)
    with service.store.read() as connection:
        options = pickers.options(connection, area)
    return pages.render(
        request,
        "report.html",
        report=report,
        area=area,
        options=options,
        this_month=f"{report.as_of.astimezone(INDIA):%Y-%m}",
        heading=report_tables.heading(report, t),
        notes=report_tables.notes(report, t),
        tables=report_tables.tables(report, t, shortened=True),
        by_level=lambda row: {level: row.get(level, 0) for level in COUNTS},
        word=report_tables.word,
        cell=report_tables.in_words,
        stack=plots.stack,
        top=plots.axis_top(max(day.complaints for day in report.days.values())),
        query=urlencode(chosen),
        queue=QueueFilters(**chosen, show="all"),
    )
