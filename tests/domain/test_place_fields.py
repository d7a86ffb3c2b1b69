from thali.domain.place_fields import without_places


def test_places_are_known_by_their_whole_name_however_a_form_spells_it():
    places = ["district", "School Name", "kitchen_id", "site/village", "_gps_latitude", "गाँव"]
    places += ["jila", "Zilla", "gaon ka naam", "Distt."]
    others = ["kitchen_clean", "state_of_food", "blocked_drain", "photo_shows_mould"]
    assert list(without_places(dict.fromkeys(places + others, "x"))) == others
