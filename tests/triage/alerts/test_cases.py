def test_a(rig, alerting):
    alerting.add("all")
    rig.send("a", text="Twenty children are vomiting after lunch")
    rig.work()
    assert alerting.news() == ["all complaint.raised a critical"]
