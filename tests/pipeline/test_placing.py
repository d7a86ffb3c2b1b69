"""Every complaint is in somebody's queue, and in no stranger's."""

import pytest

from thali.domain.errors import BadInput, Conflict, NotFound, OutOfScope
from thali.domain.places.school import School
from thali.pipeline import offices, placing
from thali.store import counts, directory, keys
from thali.store.keys import Caller
from thali.store.scope import Scope
from thali_schema.words import Role

ILL = "Twenty children are vomiting after lunch"
IN_SARAN, IN_GAYA, IN_DAHOD = "10170100101", "10350100101", "24180100101"
SARAN, GAYA, BIHAR = Scope("Bihar", "Saran"), Scope("Bihar", "Gaya"), Scope("Bihar")
SCHOOL = School(IN_SARAN, "PS Gandaman", "Gandaman", "Mashrakh", "Saran", "Bihar", "K-12")


@pytest.fixture
def placed(rig):
    """Sends these fields, and gives the complaint's state and district, and any doubt."""

    def send(scope=Scope(), **fields):  # noqa: B008
        name = str(sorted(fields.items()))
        assert rig.send(name, text=ILL, metadata=fields, scope=scope) == "created"
        found = rig.complaint(name)
        return found.place.state, found.place.district, found.unplaced

    return send


def add_key(rig, *names):
    _, scope, unknown = offices.create_key(rig.store, Caller("office", Role.READ, Scope(*names)))
    offices.take_in(rig.store, scope, is_unknown=bool(unknown))
    directory.forget_offices()
    return scope, unknown


@pytest.fixture(autouse=True)
def _no_pause(monkeypatch):
    for module in (keys, placing):
        monkeypatch.setattr(module, "CACHE_SECONDS", 0)


def polled(rig, scope):
    return [(each.complaint_id, each.status) for each in rig.feed(scope=scope)]


def test_a_districts_key_sees_its_complaints_however_the_place_was_written(rig, visitor):
    ways = [
        *({"state": "Bihar", "district": name} for name in ("सारण", "Saran District", "Chhapra")),
        *({"state": name, "district": "Saran."} for name in ("BR", "बिहार", " ", "NA")),
        {"school_id": IN_SARAN},
        {"District": "saran, bihar"},
        {"state": "Saran (Bihar)"},
        {"meal/जिला": "Saran", "UDISE code": int(IN_SARAN)},
        {"district": "some village", "school_id": IN_SARAN},
    ]
    for n, fields in enumerate(ways):
        rig.send(str(n), text=ILL, metadata=fields)
    rig.work()
    officer = visitor(state="बिहार", district="chapra")
    assert len(officer.queue()["critical"]) == len(ways)
    assert len(officer.api("/results").json()["results"]) == len(ways)
    assert len(visitor().api("/complaints", district="छपरा").json()["complaints"]) == len(ways)
    assert visitor(district="Siwan").queue() == {}
    assert rig.complaint("0").metadata == ways[0]


def test_what_is_in_doubt_gets_only_what_is_certain(placed):
    assert placed() == (None, None, "no_place")
    assert placed(state="Bihar") == ("Bihar", None, "no_place")
    assert placed(district="Aurangabad") == (None, None, "ambiguous")
    assert placed(state="Bihar", district="Champaran") == ("Bihar", None, "ambiguous")
    assert placed(district="Saran", school_id=IN_GAYA) == ("Bihar", None, "conflict")
    assert placed(state="BR", district="Saran", school_id=IN_DAHOD) == ("Bihar", None, "conflict")
    assert placed(state="Gujarat", district="Saran") == (None, None, "conflict")
    assert placed(state="Gujarat", school_id=IN_SARAN) == (None, None, "conflict")
    assert placed(state="Bihar", district="Zone 4") == ("Bihar", "Zone 4", "unknown_name")


def test_a_state_a_code_or_the_senders_key_tells_namesakes_apart(placed):
    sure = ("Bihar", "Aurangabad", None)
    assert placed(state="Bihar", district="Aurangabad") == sure
    assert placed(district="Aurangabad", school_id="10340100101") == sure
    assert placed(BIHAR, district="औरंगाबाद") == sure


def test_a_district_that_changed_state_is_found_under_the_old_one(placed):
    assert placed(state="Andhra Pradesh", district="Nizamabad") == ("Telangana", "Nizamabad", None)


def test_a_code_of_a_divided_district_is_in_doubt_once_the_new_part_has_a_key(rig, placed):
    satna, maihar = ("Madhya Pradesh", "Satna", None), ("Madhya Pradesh", "Maihar", None)
    assert placed(school_id="23130100101") == satna
    assert placed(school_id="23130100102", district="Maihar") == maihar
    add_key(rig, None, "Maihar")
    assert placed(school_id="23130100103") == ("Madhya Pradesh", None, "ambiguous")


def test_a_districts_key_keeps_what_it_sends_even_with_a_wrong_code(rig, placed):
    assert placed(SARAN) == placed(SARAN, district="छपरा") == ("Bihar", "Saran", None)
    assert placed(SARAN, school_id=IN_DAHOD) == ("Bihar", "Saran", "conflict")
    for fields in ({"District": "गया"}, {"state": "Orissa"}):
        assert isinstance(rig.send("c", text=ILL, metadata=fields, scope=SARAN), OutOfScope)


def test_a_name_of_the_installations_own_matches_itself_and_is_placed_by_its_key(rig, visitor):
    rig.send("named", text=ILL, metadata={"state": "Bihar", "district": "Zone  4"})
    rig.send("coded", text=ILL, metadata={"district": "ZONE 4", "school_id": IN_SARAN})
    rig.work()
    _, [warning] = add_key(rig, "Bihar", "Zone 4")
    assert "no district 'Zone 4' is known" in warning
    assert visitor(state="Bihar", district="zone 4").queue() == {"critical": ["named", "coded"]}
    assert rig.complaint("named").unplaced is rig.complaint("coded").unplaced is None


def test_no_key_is_made_for_a_name_that_two_districts_have(rig):
    with pytest.raises(BadInput, match=r"Aurangabad in Bihar or .* in Maharashtra"):
        add_key(rig, None, "Aurangabad")


def test_one_step_places_a_complaint_and_its_district_hears_of_it(rig, visitor):
    rig.send("c", text=ILL, metadata={"district": "Saran", "school_id": IN_GAYA})
    rig.work()
    state = visitor(state="Bihar")
    assert state.api("/status").json()["unplaced"] == 1
    assert [c["id"] for c in state.api("/complaints", unplaced=True).json()["complaints"]] == ["c"]
    offered = state.api("/complaints/c/place").json()["candidates"]
    assert [each["district"] for each in offered] == ["Saran", "Gaya"]
    assert polled(rig, SARAN) == polled(rig, GAYA) == []
    rig.act("c", "acknowledge")

    for _ in range(2):
        found = state.api("/complaints/c/place", {"district": "सारण"}, "PUT").json()
    assert (found["place"]["district"], found["unplaced"]) == ("Saran", None)
    assert found["metadata"] == {"district": "Saran", "school_id": IN_GAYA}
    assert visitor(district="Saran").queue() == {"critical": ["c"]}
    assert (rig.case("c").progress, rig.case("c").reopened) == ("new", True)
    assert [each.revision for each in rig.feed(scope=SARAN)] == [1, 2]
    trail = state.api("/complaints/c/actions").json()["actions"]
    assert [(each["action"], each["detail"]) for each in trail[1:]] == [
        ("place", "Saran, Bihar"),
        ("return", "place"),
    ]
    assert state.api("/status").json()["unplaced"] == 0


def test_a_case_closed_in_the_wrong_district_is_new_in_the_right_one(rig):
    rig.send("c", text=ILL, metadata={"district": "Gaya"})
    rig.work()
    rig.act("c", "close", note="not our school")
    rig.place("c", Caller("gaya", Role.REVIEW, GAYA), district="Saran")
    assert (rig.case("c").progress, rig.case("c").level) == ("new", "critical")
    assert polled(rig, GAYA) == [("c", "erased")]
    with pytest.raises(NotFound):
        rig.place("c", Caller("gaya", Role.REVIEW, GAYA), district="Gaya")


def test_a_choice_outlasts_later_parts_but_not_a_correction_of_the_place(rig):
    rig.send("c", text=ILL, metadata={"district": "Aurangabad"})
    rig.place("c", state="Bihar", district="Aurangabad")
    rig.send("c", metadata={"children_ill": 20, "school_id": IN_DAHOD})
    assert (rig.complaint("c").place.state, rig.complaint("c").unplaced) == ("Bihar", None)
    rig.edit("c", metadata={"district": "Dahod"})
    assert rig.complaint("c").place.district == "Dohad"


def test_a_choice_must_be_one_known_place_and_cover_what_she_saw(rig):
    rig.send("c", text=ILL)
    for where in ({"district": "Aurangabad"}, {"district": "Zone 4"}, {"school_id": "17"}):
        with pytest.raises(BadInput):
            rig.place("c", **where)
    with pytest.raises(Conflict):
        rig.place("c", district="Saran", seen=rig.case("c").version - 1)
    assert rig.place("c", state="Bihar").unplaced == "no_place"


def test_the_school_list_supplies_the_rest_and_parents_need_no_code(rig):
    rig.load_schools(SCHOOL)
    rig.send("code", text=ILL, metadata={"school_id": IN_SARAN})
    rig.send("name", text=ILL, metadata={"School": "प्राथमिक विद्यालय गंडामन", "गाँव": "गंडामन"})
    whole = ("Bihar", "Saran", "Mashrakh", IN_SARAN, "PS Gandaman", "K-12")
    for name in ("code", "name"):
        assert tuple(rig.complaint(name).place.model_dump().values()) == whole


def test_a_listed_code_that_the_names_contradict_is_only_offered(rig, visitor):
    rig.load_schools(SCHOOL)
    rig.send("c", text=ILL, metadata={"district": "Gaya", "school_id": IN_SARAN})
    found = rig.complaint("c")
    assert (found.unplaced, found.place.block, found.place.school_name) == ("conflict", None, None)
    [school, *_] = visitor().api("/complaints/c/place").json()["candidates"]
    assert rig.place("c", school_id=school["school_id"]).place.block == "Mashrakh"


def test_a_new_list_places_stored_complaints_and_reopens_no_closed_one(rig):
    fields = {"school_name": "Primary School Gandaman", "village": "Gandaman"}
    for name in ("open", "taken", "closed"):
        rig.send(name, text=ILL, metadata=fields)
    rig.work()
    rig.act("taken", "acknowledge")
    rig.act("closed", "close", note="visited")
    with rig.store.read() as connection:
        assert counts.unplaced(connection) == 2
    rig.load_schools(SCHOOL)
    assert [placing.place_again(rig.store) for _ in range(2)] == [3, 0]
    assert [rig.case(name).progress for name in ("open", "taken", "closed")] == [
        *("new", "new", "closed")
    ]
    assert len(polled(rig, SARAN)) == 6


def test_a_blocks_key_sees_its_block_in_any_spelling_and_no_other(rig):
    for name, block in (("a", "मशरख"), ("b", "MASHRAKH"), ("c", "Baniapur"), ("d", None)):
        rig.send(name, text=ILL, metadata={"district": "Saran", "block": block})
    rig.send("e", text=ILL, metadata={"district": "Gaya", "block": "Mashrakh"})
    rig.work()
    scope, _ = add_key(rig, None, "Saran", "Masrakh")
    rig.load_schools(SCHOOL)
    rig.send("f", text=ILL, metadata={"school_id": IN_SARAN})
    rig.send("g", text=ILL, scope=scope)
    rig.work()
    assert {name for name, _ in polled(rig, scope)} == {*"abfg"}
    assert add_key(rig, None, "Saran", "मशरख")[0] == scope
    assert isinstance(rig.send("h", metadata={"block": "Baniapur"}, scope=scope), OutOfScope)


def test_a_code_that_lacks_a_digit_hides_no_complaint_from_its_district(placed):
    short = IN_SARAN[:-1]
    assert placed(district="Saran", school_id=short) == ("Bihar", "Saran", None)
    assert placed(state="Bihar", school_id=short) == ("Bihar", None, "no_place")
    assert placed(district="Saran", school_id="9150100101") == (None, None, "conflict")


@pytest.mark.parametrize(
    "fields",
    [
        {"district": "बिहार"},
        {"district": "Mashrakh, Saran, Bihar"},
        {"state": "Saran", "district": "Bihar"},
    ],
)
def test_a_state_in_the_districts_field_has_it_in_its_queue(placed, fields):
    state, _, doubt = placed(**fields)
    assert (state, doubt) == ("Bihar", "unknown_name")


def test_a_state_that_is_no_place_gets_no_complaint_of_a_districts_key_refused(rig, placed):
    assert placed(SARAN, State="open") == placed(SARAN, state="India") == ("Bihar", "Saran", None)
    for elsewhere in ("Gujarat", "Lucknow"):
        refusal = rig.send("c", text=ILL, metadata={"state": elsewhere}, scope=SARAN)
        assert isinstance(refusal, OutOfScope)
