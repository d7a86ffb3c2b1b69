"""An admin's page of alert rules, and deliveries in the trails."""

import re
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect
from standardwebhooks import Webhook

from tests.support.browser import fits, press
from tests.support.commands import free_port
from tests.support.rig import OFFICER
from tests.support.visitor import words_in
from thali.server.alerts import rules

pytestmark = pytest.mark.parametrize("database_kind", ["sqlite"])


def stored(rig):
    return {rule.name: rule for rule, _ in rules.listed(rig.store, OFFICER)}


@pytest.mark.browser
def test_an_admin_adds_tests_and_removes_a_rule_on_a_phone(phone, site, rig, alerting):
    phone.goto("/sign-in?to=/alerts")
    phone.get_by_label("Your key").fill(site.key("admin"))
    press(phone, "Sign in")
    phone.get_by_label("Name of the rule").fill("<b>BEO</b>")
    phone.get_by_label("Address").fill("gibberish-hunter2")
    phone.get_by_label("Delay in minutes").fill("15")
    press(phone, "Add the rule")
    expect(phone.get_by_label("Address")).to_have_accessible_description(re.compile("neither"))
    assert "hunter2" not in phone.content()

    phone.get_by_label("Address").fill(f"{alerting.receiver.url}/hunter2")
    press(phone, "Add the rule")
    secret = phone.locator("#secret code").inner_text()
    expect(phone.locator(".rule")).to_contain_text(re.compile("<b>BEO.*Gaya, Bihar.*15 min", re.S))
    assert stored(rig)["<b>BEO</b>"].after_seconds == 900
    assert "hunter2" not in phone.content() and fits(phone)

    press(phone, "Send a test")
    expect(phone.locator("#tested")).to_have_text("The test was delivered.")
    [call] = alerting.receiver.calls
    assert Webhook(secret).verify(call.body, call.headers)["type"] == "alert.test"
    assert secret not in phone.content()

    phone.get_by_text("Remove the rule").click()
    assert stored(rig)
    press(phone, "Yes, remove it")
    expect(phone.locator("#done")).to_have_text("The rule was removed.")
    assert not stored(rig)


@pytest.mark.parametrize(
    ("fields", "beside"),
    [
        ({"name": "tgram://hunter2"}, "name"),
        ({"name": "taken"}, "name"),
        ({"url": "https://hunter2:99999/"}, "url"),
        ({"after": "1.5"}, "after"),
        ({"after": "43201"}, "after"),
        ({"block": "Atri"}, "district"),
        ({"district": "Aurangabad"}, "district"),
        ({"state": "tgram://hunter2"}, "state"),
    ],
)
def test_a_fault_is_beside_its_field_in_hindi_without_the_address(
    rig, visitor, alerting, fields, beside
):
    alerting.add("taken")
    admin = visitor("admin")
    admin.get("/language/hi")
    form = {"name": "new", "url": f"{alerting.receiver.url}/hunter2"} | fields
    page = admin.submit("/alerts", "add", **form).text
    assert re.search(r'name="(\w+)"[^>]* aria-invalid', page)[1] == beside
    assert not re.search("[a-z]", words_in(page, "refusal"))
    assert "hunter2" not in page and list(stored(rig)) == ["taken"]


def test_an_address_that_is_not_understood_is_explained_in_hindi(visitor):
    admin = visitor("admin")
    admin.get("/language/hi")
    page = admin.submit("/alerts", "add", name="new", url="dm@example.org").text
    assert re.match("यह न .*%40", words_in(page, "refusal"))


def test_a_refused_form_keeps_no_draft_of_the_address(rig, visitor, alerting):
    form = {"name": "new", "url": f"{alerting.receiver.url}/hunter2", "csrf": "stale"}
    for role in ("admin", "review", None):
        reply = visitor(role).post("/alerts", data=form)
        assert reply.status_code == 403 and "hunter2" not in reply.text
    assert not stored(rig)


def test_only_an_admin_has_the_page_and_only_for_her_place(rig, visitor, alerting):
    alerting.add("of-saran", "Bihar", "Saran")
    officer, admin = visitor("review"), visitor("admin", "Bihar", "Gaya")
    assert officer.get("/alerts").status_code == 403 and "/alerts" not in officer.get("/").text
    assert "of-saran" not in admin.get("/alerts").text
    for action in ("test", "remove"):
        assert admin.submit("/alerts", action, rule="of-saran").status_code == 404
    form = {"name": "new", "url": alerting.receiver.url}
    assert "only for its own place" in admin.submit("/alerts", "add", district="Saran", **form).text
    assert list(stored(rig)) == ["of-saran"] and not alerting.receiver.calls

    added = admin.submit("/alerts", "add", **form)
    assert "whsec_" in added.text and added.headers["cache-control"] == "no-store"
    assert "add a rule with no place" not in added.text  # she could not
    assert stored(rig)["new"].scope.district == "Gaya"


def test_the_page_warns_of_gaps_and_of_unknown_names(visitor):
    url = f"mailto://127.0.0.1:{free_port()}?from=thali@example.org&to=a@example.org,b@example.org"
    form = {"name": "dm", "url": url, "state": "Bihar", "district": "Atlantis"}
    admin = visitor("admin")
    page = words_in(admin.submit("/alerts", "add", **form).text)
    for warning in ("'Atlantis'", "give each a rule", "with no place", "THALI_PUBLIC_URL"):
        assert page.count(warning) == 1
    assert "'Atlantis'" in words_in(admin.get("/alerts").text)


def test_a_hanging_receiver_holds_up_no_other_page_and_its_fault_is_told(visitor, alerting):
    alerting.add("slow")
    alerting.add("gone", url=f"http://127.0.0.1:{free_port()}")
    receiver, admin = alerting.receiver, visitor("admin")
    receiver.awake.clear()
    receiver.status = 500
    admin.get("/language/hi")
    with admin, ThreadPoolExecutor() as pool:  # entered, its requests share one event loop
        test = pool.submit(admin.submit, "/alerts", "test", rule="slow")
        while not receiver.calls:
            time.sleep(0.02)
        gone = admin.submit("/alerts", "test", rule="gone").text
        assert "संपर्क नहीं हो रहा" in words_in(gone, "tested") and not test.done()
        receiver.awake.set()
        assert "सर्वर ने 500 लौटाया" in words_in(test.result().text, "tested")


def test_deliveries_are_in_the_trails_of_a_case_and_its_incident(rig, visitor, alerting):
    alerting.add("deo")
    alerting.add("gone", url=f"http://127.0.0.1:{free_port()}")
    texts = "Twenty children are vomiting", "Ten pupils fainted and are in hospital"
    for name, text in zip("ab", texts, strict=True):
        rig.send(name, text=text, metadata={"district": "Gaya", "school_id": "1"})
        rig.work()
        alerting.deliver()
    admin = visitor("admin")
    incident = re.search(r'href="(/incidents/\w+)"', admin.get("/").text)[1]
    for page in ("/complaints/a", incident):
        english = words_in(admin.get(f"/language/en?to={page}").text, "trail")
        assert "Alert sent to deo" in english
        assert "The alert to gone has not been delivered" in english
        hindi = words_in(admin.get(f"/language/hi?to={page}").text, "trail")
        assert "deo को अलर्ट भेजा गया" in hindi and "gone को अलर्ट नहीं पहुँचा है" in hindi
    assert "संपर्क नहीं हो रहा" in admin.get("/alerts").text
