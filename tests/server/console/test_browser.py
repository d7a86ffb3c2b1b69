"""An officer's day, in Chromium, against `thali serve` with the default model."""

import base64
import csv
import io
import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import fits, let_it_refresh, press
from tests.support.commands import ROOT, thali

pytestmark = pytest.mark.browser

PHOTO = ROOT / "docs" / "examples" / "photos" / "meal.jpg"
HOSTILE = "=1+1 <img src=x onerror=alert(1)><script>alert(2)</script> {{ 7*7 }} \"'&amp;"


def test_an_officer_works_the_queue_from_link_to_sign_out(page, service, district):
    def send(name, text=None, photos=(), **fields):
        place = {"state": "Bihar", "district": district, "kitchen_id": district}
        body = {"id": f"{district}/{name}", "text": text, "photos": photos}
        with service.http() as api:
            api.post("/v1/complaints?wait=120", json=body | {"metadata": place | fields})

    photo = base64.b64encode(PHOTO.read_bytes()).decode()
    send("first", "Many children vomited after lunch.", [photo], school_id="1", children_ill=9)
    send("second", "बच्चों को उल्टी हुई", school_id="2", children_ill=4)
    send("bare", school_id="3")
    send("<b>?#", HOSTILE + "x" * 200, **{HOSTILE: HOSTILE})
    service.new_key(district, "review", "Bihar", district)
    link = thali("link", district, env=service.env).stdout.strip()

    page.clock.install()
    page.goto(link)
    expect(page.get_by_role("heading", level=1)).to_contain_text(district)
    assert page.evaluate("() => document.cookie") == ""
    expect(page.locator("#critical .excerpt").first).to_have_text(re.compile("^Many children"))
    expect(page.locator("#unscored .card")).to_have_count(1)
    expect(page.locator("#critical img")).to_have_js_property("naturalWidth", 240)
    expect(page.locator(".excerpt", has_text=HOSTILE)).to_have_count(1)
    expect(page.locator("#alerts")).to_contain_text(f"grave reports from kitchen {district}")
    assert fits(page)

    # It refreshes by itself, and disturbs neither the keyboard's place nor a half-typed search.
    page.get_by_role("searchbox").fill("उल्ट")
    page.locator("#unscored .card").focus()
    send("late", school_id="4", days_without_meal=4)
    let_it_refresh(page)
    expect(page.locator("#alerts")).to_contain_text("4 days without a meal at school 4")
    expect(page.locator("#unscored .card")).to_be_focused()
    page.get_by_role("searchbox").press("Enter")
    expect(page.locator(".excerpt")).to_have_text(["बच्चों को उल्टी हुई"])

    page.get_by_role("searchbox").clear()
    if not page.get_by_label("School code").is_visible():
        page.get_by_text("Filters").click()
    page.get_by_label("School code").fill("1")
    press(page, "Apply")
    expect(page.locator(".card")).to_have_count(1)
    page.locator(".card").press("Enter")
    expect(page.locator("blockquote")).to_have_text("Many children vomited after lunch.")
    expect(page.locator("#score")).to_contain_text("The details report 9 children ill")
    expect(page.locator("#score .chosen")).to_contain_text("Critical")
    expect(page.locator("#history li").last).to_contain_text("Photo: read")
    expect(page.locator("#similar")).to_contain_text("बच्चों को उल्टी हुई")
    assert fits(page)

    page.get_by_label("Note").fill(HOSTILE)
    press(page, "Acknowledge")
    expect(page.locator("#report")).to_contain_text("Acknowledged")
    expect(page.locator("#trail .note")).to_have_text(HOSTILE)
    press(page, "High")
    expect(page.locator("#report .badge")).to_have_text("High")
    press(page, "Close")
    assert "school=1" in page.url
    expect(page.get_by_text("No complaint matches.")).to_be_visible()

    press(page, "Queue", "link")
    with page.expect_download() as download:
        page.get_by_role("link", name="Export").click()
    exported = list(csv.DictReader(io.StringIO(download.value.path().read_text("utf-8-sig"))))
    assert len(exported) == 4
    assert f"'{HOSTILE}" + "x" * 200 in [row["text"] for row in exported]
    page.locator(".card", has_text="onerror").click()
    expect(page.get_by_role("heading", level=1)).to_have_text(f"{district}/<b>?#")
    expect(page.locator("#report dt", has_text=HOSTILE)).to_have_count(1)
    assert fits(page)

    press(page, "New complaint", "link")
    page.get_by_label("What happened?").fill("A dead lizard was in the dal.")
    page.get_by_label("Photos").set_input_files(PHOTO)
    page.get_by_label("Kitchen").fill(district)
    page.get_by_label("Children ill").fill("2")
    expect(page.locator("#previews img")).to_be_visible()
    assert fits(page)
    press(page, "File the complaint")
    expect(page.locator("#history li").last).to_contain_text("Photo: read")
    expect(page.locator("#report .badge")).to_have_text("Critical")

    press(page, "Incidents", "link")
    assert fits(page)
    page.locator(".incident.critical h2 a").click()
    expect(page.locator("#others a")).to_contain_text(["3"])
    assert fits(page)
    press(page, "Overview", "link")
    expect(page.locator("#by-day rect.critical")).to_be_visible()
    expect(page.locator(".chips .every-level b")).to_have_text("6")
    expect(page.locator("#backlog")).to_contain_text("No complaint is waiting.")
    expect(page.locator("#model")).to_contain_text("corrected 1 of the 1 levels")
    assert fits(page)

    press(page, "हिन्दी", "link")
    expect(page.get_by_role("heading", level=1)).to_have_text(f"सारांश {district}")
    press(page, "कतार", "link")
    expect(page.locator("#high")).to_contain_text("विवरण के अनुसार: 4 दिन भोजन नहीं मिला")
    assert fits(page)
    press(page, "साइन आउट")
    page.goto(link)
    expect(page.get_by_role("alert")).to_contain_text("यह लिंक इस्तेमाल हो चुका है")


@pytest.mark.parametrize("page", [1280], indirect=True)
def test_the_keyboard_signs_in_and_an_open_page_empties_when_its_key_is_revoked(
    page, service, district
):
    page.clock.install()
    page.goto("/overview")
    expect(page.get_by_label("Your key")).to_be_focused()
    page.keyboard.insert_text(service.new_key(district, "read", "Bihar", district))
    page.keyboard.press("Enter")
    page.wait_for_url(f"{service.url}/overview")
    page.keyboard.press("Tab")
    expect(page.get_by_text("Skip to the content")).to_be_in_viewport()

    page.context.set_offline(True)
    let_it_refresh(page)
    expect(page.get_by_text("No connection")).to_be_visible()
    page.context.set_offline(False)
    assert thali("keys", "revoke", district, env=service.env).returncode == 0
    let_it_refresh(page)
    expect(page.get_by_label("Your key")).to_be_visible()
