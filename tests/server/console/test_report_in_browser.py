import pytest
from playwright.sync_api import expect

from tests.support.browser import fits, press
from tests.support.month import MONTH, fill_month

pytestmark = pytest.mark.browser


def test_an_officer_finds_the_report_on_her_phone_downloads_it_and_prints_it(phone, site):
    fill_month(site.rig)
    phone.goto(site.link())
    if not phone.has_scripts:
        press(phone, "Sign in")
    press(phone, "Overview", "link")
    assert fits(phone)
    press(phone, "Monthly report", "link")
    phone.get_by_text("Another month or place").click()
    phone.get_by_label("Month", exact=True).fill(MONTH)
    press(phone, "Show")
    expect(phone.locator("#report-kitchens tbody")).to_contain_text("Gaya")
    bar = phone.locator("#report-blocks .bar:visible").bounding_box()
    assert bar["width"] > 100 and bar["x"] + bar["width"] < phone.viewport_size["width"]
    expect(phone.locator("#print")).to_be_visible(visible=phone.has_scripts)
    assert fits(phone)
    with phone.expect_download() as download:
        phone.get_by_role("link", name="XLSX").click()
    assert download.value.suggested_filename == f"report-{MONTH}-gaya.xlsx"
    phone.emulate_media(media="print")
    for control in ("header", "#report-choice", "#monthly .buttons"):
        expect(phone.locator(control)).to_be_hidden()
