"""Every way of sending reads the same names, and stores them as they were sent."""

FIELDS = {"meal/children_ill": "7", "State": "Bihar"}


def assert_counted(api, complaint_id):
    complaint = api.get(f"/v1/complaints/{complaint_id}", params={"wait": 120}).json()
    assert complaint["metadata"] == FIELDS
    assert complaint["result"]["severity"] == "critical"
    assert [each["quote"] for each in complaint["result"]["violations"]] == ["children_ill: 7"]


def test_a_count_under_another_name_counts_in_json(api):
    assert_counted(api, api.post("/v1/complaints", json={"metadata": FIELDS}).json()["id"])


def test_a_count_under_another_name_counts_in_a_form(api):
    parts = {name: (None, value) for name, value in FIELDS.items()}
    assert_counted(api, api.post("/v1/complaints", files=parts).json()["id"])


def test_a_count_under_another_name_counts_in_a_batch(api):
    api.post("/v1/batches", json={"complaints": [{"id": "names-1", "metadata": FIELDS}]})
    assert_counted(api, "names-1")


def test_a_count_under_another_name_counts_in_an_edit(api):
    api.post("/v1/complaints", json={"id": "names-2", "metadata": {"State": "Bihar"}})
    api.patch("/v1/complaints/names-2", json={"metadata": FIELDS})
    assert_counted(api, "names-2")
