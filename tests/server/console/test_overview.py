"""Every figure of the overview is true, for keys of the country, a state and a district."""

import re
from contextlib import closing
from datetime import UTC, date, datetime, timedelta

import pytest
from playwright.sync_api import expect
from sqlalchemy import update

from tests.support.browser import fits, press
from tests.support.rig import OFFICER
from tests.support.visitor import Visitor
from tests.support.voice import spoken
from thali.domain.days import INDIA
from thali.domain.text import fold
from thali.pipeline import amend
from thali.store import workers
from thali.store.workers import Report, State
from thali.triage import daily_counts
from thali.triage.daily_counts import Counted, Names
from thali_schema.complaints import Labelling
from thali_schema.db.tables import complaints
from thali_schema.words import Pool, Severity

SARAN = {"state": "Bihar", "district": "Saran"}
GAYA = {"state": "Bihar", "district": "Gaya"}
AGRA = {"state": "Uttar Pradesh", "district": "Agra"}


def count(store, day, place, **levels):
    """Put scored complaints into the daily counts."""
    names = Names(**place)
    where = (date.fromisoformat(day), *map(fold, names))
    ranks = [Severity(level).rank for level, n in levels.items() for _ in range(n)]
    added = [(Counted(*where, rank), names) for rank in ranks]
    with store.write() as connection:
        daily_counts.update(connection, [], added)


def arrive(rig, name, when, place, text="The rice was cold"):
    """A complaint that no worker has seen yet."""
    rig.send(name, text=text, metadata=place)
    with rig.store.write() as connection:
        connection.execute(update(complaints).where(complaints.c.id == name), {"received_at": when})


def html(browser, month=None):
    return browser.get("/overview", params=month and {"month": month}).raise_for_status().text


def words(markup):
    return " ".join(re.sub(r"<[^>]+>", " ", markup).split())


def section(page, name):
    return re.search(rf'<section id="{name}"[^>]*>(.*?)</section>', page, re.S)[1]


def chips(page):
    return {name: int(n) for n, name in re.findall(r"<b>(\d+)</b> (\w+)</span>", page) if n != "0"}


def days(page):
    return [words(day) for day in re.findall(r'<p class="reading">(<b>.*?)</p>', page)]


def districts(page):
    return [words(row) for row in re.findall(r"<li>(.*?)</li>", section(page, "by-place"), re.S)]


def links(page):
    return dict(re.findall(r'id="(\w+)-month"[^>]* href="/overview\?month=([\d-]+)"', page))


def test_waiting_complaints_count_as_unscored_on_the_indian_day_of_their_arrival(rig, visitor):
    count(rig.store, "2025-03-01", SARAN, high=1)
    midnight = datetime(2025, 3, 1, tzinfo=INDIA)
    arrive(rig, "february", midnight - timedelta(seconds=1), SARAN)
    arrive(rig, "march", midnight, SARAN)
    arrive(rig, "urgent", midnight + timedelta(days=1), SARAN, "Children are vomiting")
    arrive(rig, "nowhere", midnight + timedelta(days=1), {})
    arrive(rig, "erased", midnight, SARAN)
    amend.erase(rig.store, OFFICER, "erased")
    officer = visitor()

    march = html(officer)
    assert chips(march) == {"Total": 4, "High": 1, "Unscored": 3}
    assert days(march) == ["1 Mar 2025: 2 High 1 Unscored 1", "2 Mar 2025: 2 Unscored 2"]
    assert districts(march) == ["Saran Bihar 1 grave of 3 High 1 Unscored 2"]
    assert days(html(officer, "2025-02")) == ["28 Feb 2025: 1 Unscored 1"]


def test_a_scored_complaint_counts_once_and_on_the_day_of_its_meal(rig, visitor):
    when = datetime(2025, 3, 2, tzinfo=UTC)
    arrive(rig, "a", when, {"meal_date": "2025-02-27"}, "Twenty children are vomiting after lunch")
    officer = visitor()
    assert days(html(officer)) == ["2 Mar 2025: 1 Unscored 1"]
    rig.work()
    assert days(html(officer)) == ["27 Feb 2025: 1 Critical 1"]
    assert days(html(officer, "2025-03")) == []
    assert "on the day of its meal" in html(officer)


def test_a_narrowed_key_sees_only_its_own_complaints_and_their_longest_wait(rig, visitor):
    now = datetime.now(UTC)
    for name, place, hours in (("a", SARAN, 2), ("b", GAYA, 5), ("c", AGRA, 9), ("d", {}, 20)):
        arrive(rig, name, now - timedelta(hours=hours, minutes=1), place)
    for scope, waits in (
        ({}, "4 complaints , longest wait 20 h"),
        ({"state": "Bihar"}, "2 complaints , longest wait 5 h"),
        (SARAN, "1 complaint , longest wait 2 h"),
        ({"state": "Kerala"}, "No complaint is waiting."),
    ):
        assert words(section(html(visitor(**scope), "2025-03"), "backlog")).endswith(waits)


def test_a_narrowed_key_sees_no_figure_or_month_of_another_place(rig, visitor):
    count(rig.store, "2025-03-04", SARAN, high=1)
    count(rig.store, "2025-03-04", GAYA, critical=2)
    count(rig.store, "2025-01-04", AGRA, critical=4)
    for name, month, place in (("a", 3, GAYA), ("b", 3, AGRA), ("c", 5, AGRA)):
        arrive(rig, name, datetime(2025, month, 4, tzinfo=UTC), place)

    state, district = html(visitor(state="Bihar")), html(visitor(**SARAN))
    assert chips(state) == {"Total": 4, "Critical": 2, "High": 1, "Unscored": 1}
    assert [row.split()[0] for row in districts(state)] == ["Gaya", "Saran"]
    assert chips(district) == {"Total": 1, "High": 1}
    assert "Districts with" not in district
    assert links(state) == links(district) == {"next": "2025-04"}


def test_a_complaint_waits_until_it_has_a_level_or_nothing_is_left_to_read(rig, visitor):
    rig.send("late", text="The rice was cold", metadata=SARAN)
    rig.send("bare", metadata=SARAN)
    rig.work("metadata", "fusion")
    rig.let_time_pass()
    rig.work("fusion")
    assert (rig.result("late").status, rig.result("late").severity) == ("provisional", None)
    officer = visitor()
    assert chips(html(officer)) == {"Total": 2, "Unscored": 2}
    assert "<b>1 complaint</b>" in html(officer)
    assert "No complaint is waiting." in html(visitor(**GAYA))
    rig.work()
    assert "No complaint is waiting." in html(officer)


def test_an_officer_is_told_in_plain_words_when_scoring_has_stopped(rig, visitor):
    def page_with(*working):
        with rig.store.write() as connection:
            for pool in Pool:
                state = State.READY if pool in working else State.STOPPED
                workers.beat(connection, pool, pool, "cpu", Report(state=state))
        return words(html(officer))

    officer = visitor(**SARAN)
    assert "Scoring has stopped" in html(officer)
    assert "Scoring has stopped" in page_with("image", "text", "metadata")
    assert "Scoring has stopped" in page_with("fusion")
    assert "Scoring has partly stopped" in page_with("text", "metadata", "fusion")
    assert "Scoring has stopped" in page_with("fusion", "audio")
    assert "stopped" not in page_with(*Pool)
    scoring = set(Pool) - {Pool.AUDIO}
    assert not re.search("stopped|Voice notes", page_with(*scoring))
    rig.send("c", audio=[spoken("namaste")])
    assert "Voice notes are waiting" in page_with(*scoring)
    assert "Voice notes" not in page_with(*Pool)
    assert not re.search("(?i)fusion|pool|worker|metadata|encoder|default-", page_with("text"))


def test_districts_are_ranked_by_their_grave_complaints_alone(rig, visitor):
    count(rig.store, "2025-03-04", SARAN, high=1, low=30)
    count(rig.store, "2025-03-04", GAYA, medium=50)
    count(rig.store, "2025-03-31", AGRA, critical=1, high=1)
    count(rig.store, "2025-02-28", GAYA, critical=9)
    count(rig.store, "2025-01-31", GAYA, low=1)
    officer = visitor()
    assert districts(html(officer)) == [
        "Agra Uttar Pradesh 2 grave of 2 Critical 1 High 1",
        "Saran Bihar 1 grave of 31 High 1 Low 30",
    ]
    assert "These are the first" not in html(officer)
    assert "No grave complaints in this month." in html(officer, "2025-01")


def test_a_districts_key_ranks_its_blocks_and_a_blocks_key_nothing(rig, visitor):
    count(rig.store, "2025-03-04", SARAN | {"block": "Amnour"}, high=1, low=5)
    count(rig.store, "2025-03-04", SARAN | {"block": "Mashrakh"}, critical=3)
    count(rig.store, "2025-03-04", SARAN, high=2)
    page = html(visitor(**SARAN))
    assert districts(page) == [
        "Mashrakh 3 grave of 3 Critical 3",
        "Block not given 2 grave of 2 High 2",
        "Amnour 1 grave of 6 High 1 Low 5",
    ]
    assert 'href="/?state=Bihar&amp;district=Saran&amp;block=Amnour"' in page
    own = html(Visitor(rig).sign_in(**SARAN, block="Amnour"))
    assert chips(own) == {"Total": 6, "High": 1, "Low": 5} and "with the most" not in own


def test_a_list_of_districts_that_is_cut_says_so(rig, visitor):
    for n in range(1, 15):
        count(rig.store, "2025-03-04", {"state": "Bihar", "district": f"D{n}"}, high=n)
    page = html(visitor())
    assert [row.split()[0] for row in districts(page)] == [f"D{n}" for n in range(14, 2, -1)]
    assert "the first 12 of 14 districts" in page


def test_the_picker_starts_at_the_latest_month_with_complaints(rig, visitor):
    officer, this_month = visitor(), f"{datetime.now(INDIA):%Y-%m}"
    assert "No complaints in this month." in html(officer)
    count(rig.store, "2024-11-30", SARAN, low=1)
    count(rig.store, "2025-01-01", SARAN, low=2)

    latest = html(officer)
    offered = re.findall(r'<option value="([\d-]+)"', latest)
    assert (offered[0], offered[-3:]) == (this_month, ["2025-01", "2024-12", "2024-11"])
    assert 'value="2025-01" selected' in latest
    assert links(latest) == {"previous": "2024-12", "next": "2025-02"}
    assert "No complaints in this month." in html(officer, "2024-12")
    assert chips(html(officer, "2024-11")) == {"Total": 1, "Low": 1}
    assert list(links(html(officer, "2024-11"))) == ["next"]
    assert list(links(html(officer, this_month))) == ["previous"]


def test_a_month_that_does_not_exist_is_refused_with_a_page(visitor):
    officer = visitor()
    for month in ("2025-13", "0000-01", "2025-1", "December", "२०२५-०१", "2025-01\n"):
        reply = officer.get("/overview", params={"month": month})
        assert (reply.status_code, "That did not work" in reply.text) == (422, True), month


def test_only_the_levels_checked_in_the_place_of_the_key_are_counted(rig, visitor):
    for name, place in (("a", SARAN), ("b", AGRA)):
        rig.send(name, text="Twenty children are vomiting after lunch", metadata=place)
    rig.work()
    amend.label(rig.store, OFFICER, "a", Labelling(severity="critical"))
    amend.label(rig.store, OFFICER, "b", Labelling(severity="low"))
    assert "corrected 1 of the 2 levels" in html(visitor())
    assert "corrected 0 of the 1 levels" in html(visitor(state="Bihar"))
    assert "None yet." in section(html(visitor(**GAYA)), "model")


@pytest.mark.browser
def test_a_finger_or_the_keyboard_reads_every_figure_with_no_script(page, service, district):
    place = {"state": district, "district": "Saran"}
    with closing(service.store()) as store:
        count(store, "2025-03-04", place, critical=2, low=1200)
        count(store, "2025-03-05", place, high=3)
        count(store, "2025-01-09", place, medium=7)
    phone = {"has_touch": True, "java_script_enabled": False, "viewport": page.viewport_size}
    with page.context.browser.new_context(base_url=service.url, **phone) as context:
        page = context.new_page()
        page.goto("/overview")
        page.get_by_label("Your key").fill(service.new_key(district, "read", district))
        press(page, "Sign in")
        reading = page.locator("li .reading:visible")
        expect(reading).to_have_count(0)
        page.locator("#day-2025-03-04").tap()
        expect(reading).to_have_text("4 Mar 2025: 1,202 Critical 2 Low 1,200")
        page.keyboard.press("Tab")
        expect(reading).to_have_text("5 Mar 2025: 3 High 3")
        expect(page.locator("#by-place .by-level")).to_have_text("Critical 2 High 3 Low 1,200")

        page.get_by_text("Table of days").tap()
        table = page.locator("#day-table")
        expect(table.get_by_role("rowheader")).to_have_text(["4", "5", "Total"])
        expect(table.locator("tfoot td")).to_have_text(["2", "3", "0", "1,200", "0", "1,205"])
        assert fits(page)

        press(page, "Previous month", "link")
        expect(page.get_by_text("No complaints in this month.")).to_be_visible()
        page.get_by_role("combobox", name="Month").select_option("Jan 2025")
        press(page, "Show")
        expect(page.locator(".chips .medium")).to_have_text("7 Medium")
        expect(page.locator("[data-live] :is(select, input, button)")).to_have_count(0)
