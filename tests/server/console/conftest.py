import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.programs import find
from thali.domain.places.school import School
from thali.store import school_loading

PATIENCE_MS = 45_000
FAKE_MICROPHONE = ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"]


@pytest.fixture(scope="module")
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find("chromium"), args=FAKE_MICROPHONE)
        yield browser
        browser.close()


@pytest.fixture(params=[360, 1280], ids=["phone", "laptop"])
def page(request, chromium, service):
    """Any error in a script, breach of the policy, dialog or outside request fails the test."""
    viewport = {"width": request.param, "height": 760}
    with chromium.new_context(base_url=service.url, viewport=viewport) as context:
        context.set_default_timeout(PATIENCE_MS)
        expect.set_options(timeout=PATIENCE_MS)
        page, faults = context.new_page(), []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: faults.append(dialog.message) or dialog.dismiss())
        page.on("console", lambda line: "Policy" in line.text and faults.append(line.text))
        page.on("request", lambda sent: service.url in sent.url or faults.append(sent.url))
        yield page
    assert faults == []


@pytest.fixture(params=[True, False], ids=["scripts", "plain"])
def phone(request, chromium, site):
    """Any error in a script or breach of the policy fails the test."""
    options = {"viewport": {"width": 360, "height": 760}, "java_script_enabled": request.param}
    with chromium.new_context(base_url=site.url, **options) as context:
        context.set_default_timeout(PATIENCE_MS)
        expect.set_options(timeout=PATIENCE_MS)
        page, faults = context.new_page(), []
        page.has_scripts = request.param
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Policy" in line.text and faults.append(line.text))
        page.on("dialog", lambda dialog: dialog.accept())
        yield page
    assert faults == []


@pytest.fixture
def listed(rig):
    """A small school list, model-written, with two namesakes in Saran and a third in Gaya."""
    rows = [
        ("10170100101", "PS RAMPUR", "RAMPUR KALAN", "Mashrakh", "Saran", "Bihar", "K-12"),
        ("10170200102", "PS RAMPUR", "RAMPUR KHURD", "Amnour", "Saran", "Bihar", "K-12"),
        ("10170100103", "MS GANDAMAN", "DHARMASATI", "Mashrakh", "Saran", "Bihar", "K-12"),
        ("10350100104", "PS RAMPUR", "BELA", "Atri", "Gaya", "Bihar", "K-40"),
    ]
    with rig.store.write() as connection:
        school_loading.save(connection, [School(*row) for row in rows])
