import numpy as np
import pandas as pd
import pytest

import metabodesk as md
from metabodesk.core.analyses.quality.verdict import Quality
from metabodesk.core.monitoring.arrivals import Referee, acceptance_of
from tests.core.analyses.quality.runs import clean_run


def one_by_one(logs, sheet, recipe=None):
    """The referee, and each alarm with the number of injections that had come by then."""
    referee, alarms = Referee(), []
    for n in range(1, len(logs) + 1):
        news = referee.revise(md.Study.from_frames(2 ** logs[:n], sheet), recipe or md.Recipe())
        alarms += [(n, verdict.injection) for verdict in news if verdict.is_alarm]
    return referee, alarms


def test_the_first_injections_do_not_pass_before_they_can_be_compared():
    logs, sheet = clean_run(stretches=1, batches=1)
    logs.iloc[0] -= 7
    referee, alarms = one_by_one(logs[:2], sheet)
    assert [v.status for v in referee.verdicts.values()] == ["not judged"] * 2 and not alarms
    assert one_by_one(logs, sheet)[1] == [(3, "q1")]


def test_the_first_qcs_are_not_held_to_the_level_of_the_samples():
    logs, sheet = clean_run(stretches=3, batches=1)
    logs[sheet["type"] == "qc"] += 1.5
    assert one_by_one(logs, sheet)[1] == []


def test_after_the_spray_stops_every_injection_fails_however_many_follow():
    logs, sheet = clean_run(stretches=5, batches=1)
    logs[7:] -= 7
    referee, alarms = one_by_one(logs, sheet)
    assert alarms == list(enumerate(logs.index, 1))[7:]
    assert [v.status for v in referee.verdicts.values()] == ["pass"] * 7 + ["fail"] * 19


def test_a_run_that_starts_empty_does_not_condemn_the_good_injections_after_it():
    logs, sheet = clean_run(stretches=5, batches=1)
    logs[:2] -= 7
    referee, _ = one_by_one(logs, sheet)
    assert [name for name, v in referee.verdicts.items() if v.status == "fail"] == ["q1", "s2"]


def test_injections_of_a_known_amount_do_not_fail_for_being_low():
    logs, sheet = clean_run(stretches=3, batches=1)
    for name, kind in {"s7": "calibrant", "s8": "control", "s9": "dilution"}.items():
        sheet.loc[name, "type"] = kind
        logs.loc[name] -= 9
    assert one_by_one(logs, sheet)[1] == []


def test_a_control_far_from_its_concentration_fails_when_it_arrives():
    sheet = pd.DataFrame({"type": ["calibrant"] * 6 + ["control"] * 3, "order": range(9)})
    sheet["concentration"] = [1, 2, 5, 10, 20, 50, 8, 8, 8]
    sheet = sheet.set_axis([*"ABCDEF", "Low_1", "Low_2", "Low_3"])
    amounts = pd.Series([1.01, 2, 5.1, 10, 19.8, 50, 8.1, 12, 7.9], sheet.index)
    logs = np.log2(pd.DataFrame({"Urea": 1000 * amounts, "Alanine": 300 * amounts}))
    assert one_by_one(logs, sheet, md.Recipe.preset("targeted"))[1] == [(8, "Low_2")]


def test_the_recipe_gives_the_limits():
    logs, sheet = clean_run(stretches=3, batches=1)
    logs.loc["s12"] -= np.log2(3)
    assert one_by_one(logs, sheet)[1] == []
    strict = md.Recipe(analyses=(Quality(max_signal_fold=2),))
    assert one_by_one(logs, sheet, strict)[1] == [(12, "s12")]


@pytest.mark.parametrize("dead", [np.s_[9:], np.s_[3:], np.s_[:33]])
@pytest.mark.parametrize("batches", [1, 2])
def test_dead_injections_fail_as_a_majority_and_however_they_came(dead, batches):
    logs, sheet = clean_run(stretches=8 // batches, batches=batches)
    logs[dead] -= np.log2(50)
    study, referee = md.Study.from_frames(2**logs, sheet), Referee()
    referee.revise(study, md.Recipe())
    failed = [name for name, v in referee.verdicts.items() if v.status == "fail"]
    assert failed == list(logs.index[dead])
    assert list(logs.index[acceptance_of(study, md.Recipe()).grade == 2]) == failed


def test_a_wide_spread_a_strong_type_and_two_strong_samples_leave_the_usual_level():
    logs, sheet = clean_run(stretches=40, batches=1)
    samples = sheet["type"] == "sample"
    logs[samples] += np.linspace(-2.5, 2.5, samples.sum())[:, None]
    strong_qcs, strong_samples = logs.copy(), logs.copy()
    strong_qcs[~samples] += 6
    strong_samples.loc[["s99", "s100"]] += 8
    for values, expected in ((strong_qcs, []), (strong_samples, ["s99", "s100"])):
        grades = acceptance_of(md.Study.from_frames(2**values, sheet), md.Recipe()).grade
        assert list(logs.index[grades == 2]) == expected
