import pytest

from tests.support.hard_photos import encoded, speckled

PRAISE = "The lunch was very tasty"
WHOLE = encoded(speckled())
HALF = WHOLE[: len(WHOLE) // 2]


def scored(rig, complaint_id, photo):
    rig.send(complaint_id, text=PRAISE, photos=[photo])
    rig.work()
    return rig.result(complaint_id)


@pytest.mark.parametrize(
    ("photo", "reason"),
    [(HALF, "part of it"), (encoded(speckled(), progressive=True)[:15_000], "its detail")],
    ids=["plain", "progressive"],
)
def test_a_photo_with_a_part_missing_is_scored_but_asks_for_review(rig, photo, reason):
    result = scored(rig, "a", photo)
    assert (result.modalities["image"].state, result.modalities["image"].error) == ("done", None)
    assert result.needs_review
    assert f"a photo is cut short, so {reason} was not seen" in result.reasons


def test_a_photo_that_lacks_only_its_last_bytes_scores_as_the_whole_and_says_so(rig):
    whole, cut = scored(rig, "a", WHOLE), scored(rig, "b", WHOLE[:-50])
    assert (cut.severity, cut.needs_review) == (whole.severity, False)
    assert cut.reasons[-1] == "a photo is cut short, but nearly all of it was seen"


def test_the_whole_photo_sent_later_takes_the_place_of_the_part(rig):
    assert scored(rig, "a", HALF).needs_review
    later, whole = scored(rig, "a", WHOLE), scored(rig, "b", WHOLE)
    assert (later.probabilities, later.needs_review) == (whole.probabilities, False)
    assert "photo_cut_short" not in rig.complaint("a").metadata


def test_another_photo_sent_later_does_not_settle_the_doubt(rig):
    scored(rig, "a", HALF)
    assert "cut short" in scored(rig, "a", encoded(speckled(), quality=50)).reasons[-1]


def test_cut_photos_leave_room_for_the_whole_one(rig):
    rig.send("a", photos=[HALF[:-n] for n in range(100, 1100, 100)])
    rig.work()
    assert "photo_cut_short" in rig.complaint("a").metadata
    assert "cut short" not in " ".join(scored(rig, "a", WHOLE).reasons)
