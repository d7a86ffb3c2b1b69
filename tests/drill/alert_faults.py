"""Faults on an alert's way to its receiver."""

import time

from prometheus_client.parser import text_string_to_metric_families

from tests.drill.paging import AT_ONCE, ESCALATION
from tests.drill.traffic import ILL
from tests.support.commands import eventually


def _send_critical(scene):
    """With no school, so that no incident's alert stands for its own."""
    return scene.traffic.send(text=ILL, metadata={"district": "Saran"})


def _signs(api):
    """What the status says of the first rule, and the least of its two gauges."""
    causes = [each["cause"] for each in api.get("/v1/status").json()["findings"]]
    gauges = [
        sample.value
        for family in text_string_to_metric_families(api.get("/metrics").text)
        for sample in family.samples
        if family.name in ("thali_alerts_waiting", "thali_alerts_failing")
        if sample.labels["rule"] == AT_ONCE
    ]
    return "".join(cause for cause in causes if f"'{AT_ONCE}'" in cause), min(gauges)


def _outlast(scene, trouble, cause):
    """Meanwhile, scoring and the other rule must go on, and the operator must be shown why."""
    paging = scene.paging

    def is_shown():
        said, failing = _signs(api)
        return cause in said and failing

    with scene.site.http() as api:
        with trouble:
            end = time.monotonic() + scene.outage_seconds
            sent = _send_critical(scene)
            assert not paging.missed(ESCALATION, [sent]), "the other rule was held up"
            eventually(is_shown, what="the failure to be shown", pause=0.25)
            time.sleep(max(0, end - time.monotonic()))
            assert paging.missed(AT_ONCE, [sent], seconds=0), "the alert got through"
        scene.strike()
        paging.missed(AT_ONCE, scene.traffic.critical() - scene.paged)  # so that recovery has them
        eventually(lambda: _signs(api) == ("", 0), what="the failure to be shown no more")


def stop_receiver(scene):
    _outlast(scene, scene.paging.pagers[AT_ONCE].down(), "cannot be reached")


def hang_receiver(scene):
    _outlast(scene, scene.paging.pagers[AT_ONCE].hanging(), "did not answer")


def kill_api_in_delivery(scene):
    pager = scene.paging.pagers[AT_ONCE]
    before = len(pager.calls)

    def ids(*, accepted):
        calls = pager.calls[before:]
        return {each.headers["webhook-id"] for each in calls if (each.status < 300) == accepted}

    with pager.hanging():
        _send_critical(scene)
        held = eventually(lambda: ids(accepted=False), what="a delivery")
        scene.strike()
        scene.site.running["api"].kill()
    eventually(lambda: held <= ids(accepted=True), what="the same alert to come again")
