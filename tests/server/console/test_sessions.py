import re
from datetime import datetime

import pytest
from sqlalchemy import update

from tests.support.commands import thali
from tests.support.forms import hidden_fields
from tests.support.rig import jpeg
from thali.domain.days import INDIA
from thali.store import keys, sessions
from thali.store.dialects import now
from thali_schema.db import tables

PAGES = ("/incidents", "/overview", "/export.csv")
OF_A_COMPLAINT = ("", "/similar", "/photos/0", "/photos/0?size=small")
on_sqlite = pytest.mark.parametrize("database_kind", ["sqlite"])


def is_signed_in(browser):
    return browser.get("/", follow_redirects=False).status_code == 200


def test_roles_and_districts_hold_on_every_page_and_photo(rig, visitor):
    for district in ("Gaya", "Agra"):
        for school in "123":
            fields = {"district": district, "kitchen_id": "K", "school_id": district + school}
            rig.send(district + school, metadata=fields | {"children_ill": 2})
    rig.work()
    for name in ("Gaya1", "Agra1"):
        rig.send(name, photos=[jpeg()])
    month = f"month={datetime.now(INDIA):%Y-%m}"
    pages = [*PAGES, f"/report?{month}", f"/report/file?{month}"]
    own, other = ([f"/complaints/{name}{p}" for p in OF_A_COMPLAINT] for name in ("Gaya1", "Agra1"))

    def statuses(browser, paths):
        return {browser.get(path, follow_redirects=False).status_code for path in paths}

    stranger, sender, reader = visitor(None), visitor("ingest"), visitor("read")
    officer = visitor("review", district="gaya")
    assert statuses(stranger, ["/", "/new", *pages, *own]) == {303}
    assert statuses(sender, [*pages, *own]) == statuses(reader, ["/new"]) == {403}
    assert statuses(officer, own) == statuses(reader, other) == {200}
    assert statuses(officer, other) == {404}
    kept = {"If-None-Match": reader.get(other[2]).headers["etag"]}
    assert [b.get(other[2], headers=kept).status_code for b in (reader, officer)] == [304, 404]
    for path in ("/", *pages, own[1]):
        assert "Agra" in reader.get(path).text
        assert "Agra" not in officer.get(path).text
    assert officer.queue("district=Agra") == officer.queue("q=Agra1") == {}
    for browser, status in ((reader, 403), (officer, 404)):
        csrf = re.findall(r'name="csrf" value="(\w+)"', browser.get("/").text)[0]
        reply = browser.post(other[0], data={"csrf": csrf, "action": "low"})
        assert reply.status_code == status
    assert rig.complaint("Agra1").label is None


@on_sqlite
def test_a_form_from_another_site_changes_nothing(rig, visitor):
    rig.send("c", text="cold food")
    officer = visitor()
    own, theirs = (
        re.findall(r'csrf" value="(\w+)"', b.get("/").text)[0] for b in (officer, visitor())
    )
    for path in ("/complaints/c", "/new", "/sign-out", "/sign-in"):
        fields = {"action": "close", "text": "forged", "key": officer.key}
        for csrf, site in (("", "same-origin"), (theirs, "same-origin"), (own, "same-site")):
            reply = officer.post(
                path, data=fields | {"csrf": csrf}, headers={"Sec-Fetch-Site": site}
            )
            assert reply.status_code == 403
    assert officer.queue() == {"unscored": ["c"]}
    assert "default-src 'none'" in officer.get("/").headers["content-security-policy"]
    assert officer.get("/v1/complaints").status_code == 401
    for elsewhere in ("//example.org", "/\\example.org", "https://example.org", "/\t/example.org"):
        reply = officer.get("/language/hi", params={"to": elsewhere}, follow_redirects=False)
        assert reply.headers["location"] == "/"


def test_a_session_works_at_any_process_until_it_ends_in_one_of_three_ways(
    rig, visitor, monkeypatch
):
    monkeypatch.setattr(keys, "CACHE_SECONDS", 0)
    leaving, revoked, idle = visitor("admin"), visitor("review"), visitor("read")
    twin = visitor(None)
    twin.cookies = leaving.cookies
    assert is_signed_in(twin)
    csrf = re.findall(r'name="csrf" value="(\w+)"', leaving.get("/").text)[0]
    leaving.post("/sign-out", data={"csrf": csrf})
    with rig.store.write() as connection:
        keys.revoke(connection, "review")
    assert [is_signed_in(each) for each in (twin, revoked, idle)] == [False, False, True]
    assert revoked.submit("/sign-in", key=revoked.key).status_code == 403
    with rig.store.write() as connection:
        connection.execute(update(tables.sessions).values(expires_at=now(-1)))
    assert not is_signed_in(idle)


def test_a_link_works_once_and_in_time_and_a_preview_does_not_spend_it(rig, visitor):
    digest = keys.digest_of(visitor().key)
    with rig.store.write() as connection:
        fresh, stale = (sessions.start(connection, sessions.Kind.LINK, digest, s) for s in (60, -1))
    preview, first, second = visitor(None), visitor(None), visitor(None)
    preview.get(f"/sign-in?link={fresh}")
    preview.cookies = {"thali_session": fresh}
    first.submit(f"/sign-in?link={stale}")
    assert not is_signed_in(first) and not is_signed_in(preview)
    for browser in (first, second):
        browser.submit(f"/sign-in?link={fresh}")
    assert (is_signed_in(first), is_signed_in(second)) == (True, False)


def test_a_link_for_an_unknown_key_is_refused():
    done = thali("link", "nobody")
    assert (done.returncode, done.stdout) == (2, "")
    assert "thali keys list" in done.stderr


def test_a_link_serves_its_first_browser_again_until_she_signs_out(rig, visitor):
    digest = keys.digest_of(visitor().key)
    with rig.store.write() as connection:
        link = f"/sign-in?link={sessions.start(connection, sessions.Kind.LINK, digest, 60)}"
    hers, colleague = visitor(None), visitor("read")
    form, before = hidden_fields(hers, link), type(hers.cookies)(hers.cookies)
    hers.post("/sign-in", data=form)
    hers.cookies = before  # the reply never arrived
    for _ in range(2):
        assert hers.post("/sign-in", data=form).url.path == "/"
    assert hers.get(link).url.path == "/"
    assert "already used" in colleague.submit(link).text
    hers.post("/sign-out", data=hidden_fields(hers, "/"))
    assert "already used" in hers.submit(link).text


def test_a_link_needs_an_id_when_keys_of_one_name_differ(database_url, visitor):
    def link(name):
        return thali("link", name, env={"THALI_DATABASE_URL": database_url})

    visitor(district="Gaya"), visitor(district="gaya")
    assert link("review").returncode == 0
    agra = keys.digest_of(visitor(district="Agra").key)[:8]
    refused = link("review")
    assert (refused.returncode, refused.stdout) == (2, "")
    assert re.search(
        f"(?s)thali link ID.*Gaya.*{agra} +review +review +Uttar Pradesh +Agra", refused.stderr
    )
    assert "Agra" in visitor(None).submit(link(agra).stdout.strip()).text
