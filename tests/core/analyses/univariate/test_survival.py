from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import metabodesk as md
from metabodesk.charts.chart import Labels, Points
from metabodesk.charts.scene import Scene
from metabodesk.charts.view import views
from metabodesk.core.analyses.univariate.linear_model import LinearModel
from metabodesk.core.analyses.univariate.survival.kaplan_meier import SurvivalCurve, log_rank_p
from metabodesk.core.analyses.univariate.survival.survival import Survival
from metabodesk.core.recipe.catalogue import step_kinds
from metabodesk.core.study.levels import time_column
from tests.assay_support import two_modes
from tests.core.analyses.univariate.simulation import log_study, noise
from tests.support import run

FIXTURES = Path(__file__).parent / "fixtures"
COHORT, FROM_R = (pd.read_csv(FIXTURES / f"{name}.csv") for name in ("cohort", "survival"))


def analysed(cohort=COHORT, steps=(), **options):
    values, sheet = cohort.filter(regex=r"^f\d"), cohort.filter(regex=r"^(?!f\d)")
    study = log_study(values.to_numpy(), **{name: sheet[name].to_numpy() for name in sheet})
    return run(study, *steps, Survival(**{"duration": "months", "event": "died"} | options))


def table(*arguments, **options):
    return analysed(*arguments, **options).tables["survival"]


@pytest.mark.parametrize("covariates", [(), ("age", "stage")])
def test_agrees_with_r_despite_ties_and_gaps(covariates):
    result, theirs = analysed(covariates=covariates), FROM_R[FROM_R["adjusted"] == bool(covariates)]
    columns = ["hazard_ratio", "hazard_ratio_low", "hazard_ratio_high", "p", "proportional_p"]
    np.testing.assert_allclose(result.tables["survival"][columns], theirs[columns], rtol=1e-5)
    for place, expected in enumerate(theirs["schoenfeld_sd"]):
        scene = Scene(result.processed, analysed=result.analyses[0], feature=f"f{place}")
        layers = views()["proportional_hazards"].build(scene).facets[0].layers
        (events,) = (layer for layer in layers if isinstance(layer, Points))
        assert events.y.std(ddof=1) * np.log(2) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("place", range(4))
def test_the_curves_and_the_log_rank_test_agree_with_r(place):
    known, theirs = COHORT.dropna(subset=f"f{place}"), FROM_R.iloc[place]
    high = (known[f"f{place}"] > known[f"f{place}"].median()).to_numpy()
    duration, event = known["months"].to_numpy(float), known["died"].to_numpy(bool)
    curve = SurvivalCurve.of(duration[high], event[high])
    at = curve.times.searchsorted(8, "right") - 1
    ours = [curve.share[at], curve.low[at], curve.high[at], log_rank_p(duration, event, high)]
    assert ours == pytest.approx(theirs[["share", "low", "high", "log_rank_p"]].tolist(), rel=1e-6)


def test_the_numbers_at_risk_are_those_still_followed():
    result = analysed()
    scene = Scene(result.processed, analysed=result.analyses[0], feature="f0")
    layers = views()["kaplan_meier"].build(scene).facets[0].layers
    high = next(layer for layer in layers if isinstance(layer, Labels))
    months = COHORT.loc[COHORT["f0"] > COHORT["f0"].median(), "months"]
    assert len(high.x) > 2
    assert list(high.texts) == [str((months >= time).sum()) for time in high.x]


@pytest.mark.parametrize("kinds", [(), ("impute_knn", "scale"), ("sva",)])
def test_noise_with_gaps_keeps_the_error_rates(kinds):
    steps = [
        step_kinds()[k](**{"protect": "died", "trends": 2} if k == "sva" else {}) for k in kinds
    ]
    values = pd.DataFrame(noise(len(COHORT), 2000, gaps=0.15)).add_prefix("f")
    found = table(COHORT.iloc[:, :4].join(values), steps, covariates="age")
    assert 0.035 < (found["p"] < 0.05).mean() < 0.075
    assert 0.025 < (found["proportional_p"] < 0.05).mean() < 0.075
    assert (found["p"] < 0.002).mean() < 0.005


def test_a_hazard_ratio_that_fades_is_pointed_out():
    rng = np.random.default_rng(0)
    x = rng.normal(size=300)
    early = rng.exponential(np.exp(-1.5 * x))
    months = np.where(early < 0.5, early, 0.5 + rng.exponential(size=300))
    result = analysed(pd.DataFrame({"f0": 15 + x, "months": months, "died": 1}))
    assert result.tables["survival"]["proportional_p"].iloc[0] < 1e-4
    assert "1 of 1 hit" in result.warnings["survival.not_proportional"]


def test_repeats_and_later_visits_add_no_evidence():
    first = COHORT.assign(subject=COHORT.index, visit="V1")
    later = first.assign(visit="V2", f0=15 + first["died"])
    found = table(pd.concat([first, later, first]))
    np.testing.assert_allclose(found["p"], FROM_R["p"][:4], rtol=1e-5)
    late = analysed(pd.concat([first[2:], later]))
    assert "at V1: 2 subjects" in late.warnings["survival.no_visit"]
    with pytest.raises(md.MetaboDeskError, match="'months' differs"):
        table(pd.concat([first, first.assign(months=1)]))


def test_the_duration_may_be_called_time():
    cohort = COHORT.rename(columns={"months": "time"}).assign(subject=COHORT.index)
    np.testing.assert_allclose(table(cohort, duration="time")["p"], FROM_R["p"][:4], rtol=1e-5)


@pytest.mark.parametrize("names", [("Alive", "Dead"), ("no", "yes"), (False, True), (0.0, 1.0)])
def test_events_are_known_by_their_usual_names(names):
    found = table(COHORT.assign(died=np.take(names, COHORT["died"])))
    np.testing.assert_allclose(found["p"], FROM_R["p"][:4], rtol=1e-5)


@pytest.mark.parametrize(
    "name", ["CNSR", "alive", "survived", "event_free", "no_event", "nonEvent", "status", "未death"]
)
def test_one_is_not_taken_for_the_event_unless_the_name_says_so(name):
    cohort = COHORT.assign(**{name: 1 - COHORT["died"]})
    with pytest.raises(md.MetaboDeskError, match="Event value"):
        table(cohort, event=name)
    found = table(cohort, event=name, event_value="0")
    np.testing.assert_allclose(found["hazard_ratio"], FROM_R["hazard_ratio"][:4], rtol=1e-5)


@pytest.mark.parametrize(
    ("name", "values"),
    [("OS_event", (0, 1)), ("isDead", ("no", "yes")), ("status", ("alive", "dead"))],
)
def test_the_name_or_the_value_may_say_what_an_event_is(name, values):
    found = table(COHORT.assign(**{name: np.take(values, COHORT["died"])}), event=name)
    np.testing.assert_allclose(found["hazard_ratio"], FROM_R["hazard_ratio"][:4], rtol=1e-5)


@pytest.mark.parametrize(
    "method",
    [
        Survival(duration="months", event="died", covariates="age"),
        LinearModel(column="died", covariates="age"),
        step_kinds()["sva"](protect=("died", "age")),
    ],
)
def test_one_text_cell_does_not_turn_a_covariate_into_groups(method):
    age = [">89", *COHORT["age"][1:]]
    with pytest.raises(md.MetaboDeskError, match="'>89' for s000"):
        run(
            log_study(noise(60), months=COHORT["months"].array, died=COHORT["died"].array, age=age),
            method,
        )


def test_a_few_numbered_groups_may_have_a_named_one_among_them():
    stage = COHORT["stage"].factorize()[0]
    named = table(COHORT.assign(stage=np.where(stage, stage, "none")), covariates=("age", "stage"))
    np.testing.assert_allclose(named["p"], FROM_R["p"][4:], rtol=1e-5)


def test_follow_up_is_not_taken_for_time_points():
    def found(**columns):
        return time_column(log_study(noise(60), **columns))

    assert found(months=COHORT["months"].array) is None
    assert found(days=np.arange(60) // 2, subject=np.arange(60) // 2) is None
    assert found(days=np.arange(60) // 2, subject=np.arange(60) % 2) == "days"
    assert found(months=np.arange(60) % 4) == "months"


def test_events_do_not_have_the_colours_of_the_groups():
    result = analysed(COHORT.assign(group=np.resize(["case", "control"], 60)))
    scene = Scene(result.processed, analysed=result.analyses[0], feature="f0")
    taken = {category.colour for category in scene.categories(scene.study, "group")}
    for name in ("top_hits_heat_map", "tested_values"):
        layers = views()[name].build(scene).facets[0].layers
        assert not taken & {getattr(layer, "colour", "") for layer in layers}


@pytest.mark.parametrize(
    ("changes", "options", "said"),
    [
        ({"died": COHORT["died"] + 1}, {}, "Event value"),
        ({"censored": COHORT["died"]}, {"event": "censored"}, "Event value"),
        ({"died": np.resize(["Dead", "dead", "no"], 60)}, {"event_value": "dead"}, "Spell"),
        ({"died": 0}, {}, "No study sample has an event"),
        ({"died": COHORT.index < 2}, {}, "at least 3 events"),
        ({"months": COHORT["months"] - 2}, {}, "negative"),
        ({}, {"duration": "stage"}, "holds text"),
        ({}, {"covariates": "months"}, "twice"),
    ],
)
def test_a_doubtful_follow_up_is_refused(changes, options, said):
    with pytest.raises(md.MetaboDeskError, match=said):
        table(COHORT.assign(**changes), **options)


def test_one_odd_feature_or_covariate_spoils_no_other():
    odd = COHORT.assign(
        f1=40 - COHORT["months"].rank(method="first") / 3, f2=15.0, f3=COHORT["age"]
    )
    odd = odd.assign(months=40 - odd["f1"], site=np.where(odd["died"] | (odd.index > 20), "a", "b"))
    found = table(odd, covariates=("age", "site"))
    assert found["p"].iloc[0] < 0.01 and found["hazard_ratio"].iloc[1:].isna().all()
    assert "perfectly" in found["note"].iloc[1] and "do not vary" in found["note"].iloc[3]


def test_each_assay_uses_the_subjects_that_it_has():
    both = md.combine(**two_modes(lacking=("S01", "S02")))
    method = Survival(duration="months", event="group", event_value="treated")
    months = pd.Series(np.arange(len(both.samples)) % 17 + 1.0, both.samples.index)
    found = run(replace(both, samples=both.samples.assign(months=months)), method).tables[
        "survival"
    ]
    assert found["n_subjects"].groupby(found.index.str[:3]).max().to_dict() == {
        "neg": 38,
        "pos": 40,
    }
    assert found["p"].notna().all()
