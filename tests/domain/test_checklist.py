import pytest

from thali.domain.checklist import FieldReport, read_field


@pytest.mark.parametrize(
    ("name", "value", "categories"),
    [
        ("lizard_found", "yes", "poison_or_animal"),
        ("lizardFound", True, "poison_or_animal"),
        ("problems/lizard", 1, "poison_or_animal"),
        ("form.checks.dead_rat_in_food", "1", "poison_or_animal"),
        ("Lizard found (Yes/No)", "Yes, in the dal", "poison_or_animal"),
        ("क्या खाने में छिपकली मिली?", "हाँ", "poison_or_animal"),
        ("khane_me_chipkali_mili", "haan", "poison_or_animal"),
        ("pest_control/dead_rat_in_food", "yes", "poison_or_animal"),
        ("food_safety_lizard_in_food", "yes", "poison_or_animal"),
        ("If yes, was a lizard in the food?", "yes", "poison_or_animal"),
        ("children_vomited", 3, "illness"),
        ("No. of students hospitalised", "about 12", "illness"),
        ("Did any child vomit after eating the Tuesday meal?", "Yes", "illness"),
        ("Were children taken to the nearest hospital?", "yes", "illness"),
        ("कितने बच्चे बीमार हुए", "५", "illness"),
        ("symptoms", "vomiting, fever", "illness"),
        ("children_referred_to_phc", 5, "illness"),
        ("all_children_healthy", "no", "illness"),
        ("children_ok_after_meal", "no", "illness"),
        ("food_safe", "no", "spoiled"),
        ("anyone_injured", "✓", "injury"),
        ("Insects in food?", "Y", "contamination"),
        ("insects/found", "yes", "contamination"),
        ("rats_in_kitchen", "yes", "contamination"),
        ("food_free_of_insects", "no", "contamination"),
        ("Is the drinking water safe?", "No", "contamination"),
        ("group/problems", "worms stale", "contamination spoiled"),
        ("problems", "no_egg dead_lizard", "poison_or_animal"),
        ("food_quality", "rotten", "spoiled"),
        ("Was the food served fresh?", "no", "spoiled"),
        ("भोजन की गुणवत्ता", "बासी", "spoiled"),
        ("gas_leak", "TRUE", "danger"),
        ("kitchen_clean", "no", "hygiene"),
        ("kitchen_clean", False, "hygiene"),
        ("kitchen_cleanliness", "poor", "hygiene"),
        ("kitchen_condition", "not clean", "hygiene"),
        ("rasoi saaf hai", "nahi", "hygiene"),
        ("meal_served", "नहीं", "quantity_or_menu"),
        ("meal_not_served", "yes", "quantity_or_menu"),
        ("cook_paid", "N", "unpaid_staff"),
    ],
)
def test_a_plain_answer_gives_its_category(name, value, categories):
    assert read_field(name, value) == FieldReport(tuple(categories.split()))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("lizard_found", "no"),
        ("lizard_found", "Not found"),
        ("lizard_found", "N/A"),
        ("lizard_found", "---"),
        ("problems/lizard", 0),
        ("बच्चों को उल्टी हुई", "नहीं"),
        ("Was an ambulance called?", "No"),
        ("no_insects_found", "yes"),
        ("No lizard/insects in food", "yes"),
        ("food_free_of_insects", "yes"),
        ("Was the food clean and free from worms?", "yes"),
        ("untoward_incident", "no"),
        ("all_children_healthy", "yes"),
        ("deworming_done", "yes"),
        ("first_aid_kit", "yes"),
        ("fire_extinguisher", "yes"),
        ("fire_extinguisher", "no"),
        ("rat_proof_storage", "yes"),
        ("Pest control/Rats", 1),
        ("Was the rice checked for stones?", "yes"),
        ("teachers_on_sick_leave", 2),
        ("nearest_hospital", "PHC Mashrakh"),
        ("nearest_hospital", "Sadar Hospital"),
        ("hospital_phone", 9876500000),
        ("ambulance_available", "yes"),
        ("village", "Chuha Khera"),
        ("cook_name", "Bimar Singh"),
        ("illness/school_name", "Stone Hill School"),
        ("kitchen_clean", "yes"),
        ("kitchen_clean", "NA"),
        ("hygiene", 3),
        ("free_meal_served", "yes"),
        ("Was the meal served hot?", "no"),
        ("food_complaint_received", "no"),
        ("khane me kuch mila", "nahi"),
        ("raat ko khana mila", "haan"),
        ("menu", "snake gourd curry"),
        ("problems", "none"),
        ("remarks", "no insects found"),
        ("food_quality", "fresh"),
    ],
)
def test_all_clears_safeguards_and_names_report_nothing(name, value):
    assert read_field(name, value) == FieldReport()


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("lizard_found", "maybe"),
        ("lizard_found", 99),
        ("Lizard found (1=yes, 2=no)", 2),
        ("no_lizard_found", "no"),
        ("lizard_found", "no, but two girls are lying unconscious since noon"),
        ("children_vomited_no", 4),
        ("vomiting_not_stopped", "yes"),
        ("ambulance_called", "yes"),
        ("பல்லி", "yes"),
        ("Names of children who vomited", "Asha, Ravi"),
        ("medicine_given_for_vomiting", "yes"),
        ("lizard_removed_from_food", "yes"),
        ("action/hospital", 1),
        ("Your name", "12 children vomited after lunch"),
        ("action_taken", "rushed them to the nearest hospital"),
        ("untoward_incident", "yes"),
        ("remarks", "six are on drip at the PHC"),
        ("remarks", "little ones lying still, eyes rolled back"),
        ("remarks", "ulti nahi ruk rahi"),
        ("remarks", "nobody came when the children vomited"),
        ("remarks", "nobody to see children who are vomiting"),
        ("remarks", "????? ?? ????? ???"),
        ("remarks", "all is well " * 500),
    ],
    ids=lambda value: str(value)[:40],
)
def test_what_may_be_grave_but_is_not_plain_is_unclear(name, value):
    assert read_field(name, value) == FieldReport(is_unclear=True)


@pytest.mark.parametrize(
    ("name", "category"),
    [("Lizard or insects found", "poison_or_animal"), ("Lizard/insects found", "contamination")],
)
def test_a_yes_to_two_things_of_different_levels_is_evidence_and_unclear(name, category):
    assert read_field(name, "yes") == FieldReport((category,), is_unclear=True)


@pytest.mark.parametrize("name", ["days_without_food", "Days meal not served"])
def test_several_days_without_a_meal_are_counted(name):
    assert read_field(name, 4) == FieldReport(("no_meals",), days=4)
    assert read_field(name, 1) == FieldReport(("quantity_or_menu",))
