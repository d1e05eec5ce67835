from bench import timeline


def test_a_notice_or_a_diagnosis_in_the_middle_of_a_wait_is_not_booked_to_mayday():
    events = [
        (0, "opened", {}),
        (1, "brief", {}),
        (2, "notice", {}),
        (4, "applied", {"seconds": 2}),
        (5, "committed", {"soak": 30}),
        (36, "diagnosis", {}),
        (37, "kept", {}),
    ]
    stamped = [{"at": f"2026-01-01T00:00:{at:02}+00:00", "kind": kind, "data": data} for at, kind, data in events]
    spent = timeline.seconds({"opened_at": stamped[0]["at"], "closed_at": stamped[-1]["at"], "events": stamped})
    assert (timeline.own(spent), spent["reloads and checks"], spent["soak"], spent["investigation"]) == (5, 2, 30, 0)
