"""Takes a sheet's name for its rows' district. A wrong one is worse than none."""

import calendar
import re
from collections.abc import Mapping

from thali_client.files.headers import fold
from thali_client.files.options import ReadOptions
from thali_client.files.rows import quoted
from thali_client.files.table_reader import TableReader

_DISTRICT = re.compile(r"\b(district|distt?|zill?a|jila)\b|जिला|ज़िला|जनपद")
_OTHER_NAMES = """
    sheet tab table page data form responses export report register list master main copy all
    old open closed pending resolved done solved disposed rejected progress escalated archive
    urgent critical high medium low priority other others misc final draft raw test today week
    month quarter complaint complaints grievance grievances feedback issues cases tickets runs
    messages school schools block primary whatsapp email phone calls helpline
    hotline sms web portal app online offline letters sept state
    शीट पत्रक लंबित निस्तारित शिकायत शिकायतें सभी अन्य प्रखंड विद्यालय जनवरी फरवरी मार्च अप्रैल मई जून
    जुलाई अगस्त सितंबर सितम्बर अक्टूबर नवंबर नवम्बर दिसंबर दिसम्बर"""
_DATES = " ".join([*calendar.month_name, *calendar.month_abbr, *calendar.day_name]).lower()
_NO_PLACE = frozenset([*_OTHER_NAMES.split(), *_DATES.split()])
# Parts of districts' names, which alone are zones or kinds of school. Delhi has a "North".
_PART_OF_A_NAME = re.compile(
    r"((north|south|east|west|central|upper|lower|rural|urban|new|zone) ?)*"
)
_NUMBER = re.compile(r"\d+(?!\d| par)")  # but "24 Parganas"


def name_districts(names: Mapping[TableReader, str], options: ReadOptions) -> None:
    if "district" in dict(options.mapping):
        return
    check = options.is_district
    places = {
        tab: place
        for tab, name in names.items()
        if not tab.columns_of("district") and (place := _place_in(name, is_checked=bool(check)))
    }
    if check:
        known = {tab: place for tab, place in places.items() if check(place)}
        # Among sheets for blocks, one may have the name of some far district.
        places = known if 2 * len(known) >= len(places) else {}
    for tab, place in places.items():
        if check or len(names) > 1 or _DISTRICT.search(fold(place)):
            tab.district = place
            tab.notes.append(f"its name gives the district, {quoted(place)}")


def _place_in(name: str, *, is_checked: bool) -> str | None:
    """Only a checked name may be dug out of other words, as in "2. Saran (March)"."""
    words = fold(name).split()
    kept = [word for word in _NUMBER.sub(" ", fold(name)).split() if word not in _NO_PLACE]
    if _PART_OF_A_NAME.fullmatch(_DISTRICT.sub("", " ".join(kept)).strip()):
        return None
    if kept == words:
        return name.strip()
    return " ".join(kept).title() if is_checked else None
