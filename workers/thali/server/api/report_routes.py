"""The route of the monthly report."""

from typing import Annotated

from fastapi import APIRouter, Path, Query, Response

from thali.server.console import report_files
from thali.server.console.language import Language
from thali.server.console.report import download
from thali.server.service import Reader, Shared
from thali_schema.reports import MonthOrLast, Report, ReportOptions, ReportRequest

router = APIRouter(prefix="/v1", tags=["reports"])
_FILES: dict[str, object] = {kind.media_type: {} for kind in report_files.KINDS.values()}


@router.get("/reports/{month}", response_model=Report, responses={200: {"content": _FILES}})
async def get_report(
    service: Shared,
    caller: Reader,
    month: Annotated[MonthOrLast, Path(description="Such as 2026-12, or `last`.")],
    options: Annotated[ReportOptions, Query()],
) -> Response:
    """The complaints that were first reported in a month, and how their cases stand now."""
    wanted = ReportRequest(month=month, **options.model_dump())
    return await download(service, caller.scope, wanted, Language("en"))
