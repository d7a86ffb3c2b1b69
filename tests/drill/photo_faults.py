"""Faults that a photo's file causes by itself, with no saboteur."""

from tests.support.commands import eventually
from tests.support.hard_photos import slow_jpeg
from thali.domain.photos import TOO_SLOW


def send_stuck_photo(scene):
    """It must fail alone, and end none of the installation's processes."""
    traffic, before = scene.traffic, dict(scene.site.running)
    scene.strike()
    traffic.bad_photos.add(stuck := traffic.send(slow_jpeg()))
    eventually(lambda: stuck in traffic.completed_at, 120, "the stuck photo's result")
    assert TOO_SLOW in traffic.revisions[stuck][-1]["modalities"]["image"]["error"]
    assert scene.site.running == before, "a process was started again"
