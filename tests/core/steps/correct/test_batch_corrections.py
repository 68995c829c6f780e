import numpy as np
import pandas as pd
import pytest

import metabodesk as md
from metabodesk.core.errors import NotApplicable
from metabodesk.core.recipe.context import Context
from metabodesk.core.steps.correct.removed_terms import RemovedTerms
from tests.core.steps.correct.runs import HIDDEN, WITHOUT_QCS, correct, fixture, simulated, step
from tests.core.tolerances import written_to
from tests.support import shared

BOTH = ("group", "age")
batch_kinds = pytest.mark.parametrize("kind", ["combat", "remove_batch"])


def from_r(name):
    stacked = fixture("batches")
    rows = stacked[stacked.index.str.startswith(f"{name} ")]
    return rows.set_axis(rows.index.str.removeprefix(f"{name} "))


@pytest.mark.parametrize(
    ("expected", "table", "kind", "options"),
    [
        ("combat", "full", "combat", {}),
        ("combat_gappy", "gappy", "combat", {}),
        ("combat_protected", "gappy", "combat", {"protect": BOTH}),
        ("combat_mean_only", "full", "combat", {"mean_only": True}),
        ("combat_reference", "full", "combat", {"protect": BOTH, "reference": "3"}),
        ("combat_reference_gappy", "gappy", "combat", {"reference": "1"}),
        ("combat_nonparametric", "gappy", "combat", {"parametric": False}),
        ("combat_nonparametric_mean", "full", "combat", {"parametric": False, "mean_only": True}),
        ("combat_lone", "full", "combat", {}),
        ("limma", "gappy", "remove_batch", {}),
        ("limma_protected", "gappy", "remove_batch", {"protect": BOTH}),
        ("limma_order", "gappy", "remove_batch", {"protect": BOTH, "order": "shared"}),
        ("limma_slopes", "gappy", "remove_batch", {"order": "per_batch"}),
    ],
)
def test_agrees_with_r(expected, table, kind, options):
    sheet = fixture("samples")
    if expected == "combat_lone":
        sheet.loc["s21", "batch"] = 4
    found = correct(kind, from_r(table), sheet, **options)[0]
    np.testing.assert_allclose(found, from_r(expected), rtol=0, atol=1e-7)


def test_sva_finds_the_space_that_r_finds_and_adds_it_to_the_sheet():
    samples = correct("sva", fixture("trending"), fixture("samples"))[1].study.samples
    ours, theirs = samples.filter(like="SV").to_numpy(), fixture("surrogates").to_numpy()
    assert ours.shape == theirs.shape
    assert np.linalg.svd(np.linalg.qr(ours)[0].T @ theirs)[1].min() > 0.99999


def test_sva_does_not_overwrite_a_column_of_the_user():
    sheet = fixture("samples").assign(SV1=7)
    samples = correct("sva", fixture("trending"), sheet)[1].study.samples
    assert (samples["SV1"] == 7).all()
    assert "SV1_new" in samples


@pytest.mark.parametrize("protect", ["group", "batch"])
def test_eigenms_agrees_with_proteomm(protect):
    expected = fixture("proteomm").groupby("protect").get_group(protect)
    found, result = correct("eigenms", fixture("trending"), fixture("samples"), protect=protect)
    assert result.outcome == f"{expected['trends'].iloc[0]} bias trends removed"
    expected = expected.drop(columns=["protect", "trends"])
    np.testing.assert_allclose(found[expected.columns], expected, rtol=0, atol=written_to(10))


def test_eigenms_agrees_with_proteomm_on_sacurine():
    logs, sheet, expected = (
        pd.read_csv(shared("reference", "sacurine", f"{name}.csv"), index_col=0)
        for name in ("log10", "samples", "proteomm_eigenms")
    )
    study = md.Study.from_frames(logs, sheet, log_base=10)
    result = step("eigenms", protect="gender").run(study, Context())
    assert result.outcome == "12 bias trends removed"
    np.testing.assert_allclose(result.study.values, expected, rtol=0, atol=1e-6)


def test_eigenms_subtracts_the_leading_singular_vectors_of_the_residuals():
    logs, sheet = fixture("trending"), fixture("samples")
    u, d, vt = np.linalg.svd(logs - logs.groupby(sheet["group"]).transform("mean"))
    np.testing.assert_allclose(correct("eigenms", logs, sheet)[0], logs - u[:, :2] * d[:2] @ vt[:2])


@pytest.mark.parametrize("kind", HIDDEN)
def test_noise_has_no_trends(kind):
    runs = [correct(kind, *simulated(batches=1, drift=0, gaps=0.1, seed=s))[1] for s in range(20)]
    assert sum(not run.outcome.startswith("No ") for run in runs) <= 4


@pytest.mark.parametrize("kind", HIDDEN)
def test_trends_are_removed_from_qcs_and_despite_gaps(kind):
    logs, sheet = simulated(features=200, gaps=0.05)
    corrected = correct(kind, logs, sheet)[0]
    assert (corrected.groupby(sheet["type"]).std().median(axis=1) < 0.15).all()


@pytest.mark.parametrize("kind", HIDDEN)
def test_trends_need_something_to_protect_and_room(kind):
    logs, sheet = simulated(size=9)
    with pytest.raises(NotApplicable, match="Nothing is protected"):
        correct(kind, logs, sheet, protect=())
    with pytest.raises(NotApplicable, match="study allows 8"):
        correct(kind, logs, sheet, trends=9)


@pytest.mark.parametrize("kind", WITHOUT_QCS)
def test_the_label_of_an_excluded_sample_is_never_read(kind):
    logs, sheet = simulated(biology=0.2, gaps=0.05)
    held_out = np.arange(len(sheet)) % 5 == 1
    swapped = sheet.copy()
    swapped.loc[held_out, "group"] = "c"
    method = step(kind, protect="group")
    studies = (md.Study.from_frames(2**logs, s).excluding(held_out) for s in (sheet, swapped))
    np.testing.assert_array_equal(*(method.run(s, Context()).study.values for s in studies))
    assert method.outcome_columns == ("group",)


@pytest.mark.parametrize("kind", WITHOUT_QCS)
def test_qcs_never_enter_the_fit(kind):
    logs, sheet = simulated(biology=0.2)
    samples = sheet["type"] == "sample"
    alone = correct(kind, logs[samples], sheet[samples])[0]
    np.testing.assert_allclose(correct(kind, logs, sheet)[0][samples], alone)


@batch_kinds
@pytest.mark.parametrize("protect", [(), ("group",)])
def test_groups_nested_in_batches_are_refused_with_the_reason(kind, protect):
    logs, sheet = simulated()
    sheet["group"] = sheet["batch"].map({1: "a", 2: "b"})
    with pytest.raises(NotApplicable, match="only QCs can tell them apart"):
        correct(kind, logs, sheet, protect=protect)


@batch_kinds
def test_a_protected_column_that_is_the_batch_is_refused(kind):
    logs, sheet = simulated()
    with pytest.raises(NotApplicable, match="site cannot be told from those in batch"):
        correct(kind, logs, sheet.assign(site=sheet["batch"] * 10), protect="site")


@batch_kinds
def test_uneven_groups_get_a_warning_and_protection_keeps_their_difference(kind):
    logs, sheet = simulated(drift=0)
    treated = (np.arange(len(sheet)) % 5 == 0) ^ (sheet["batch"] == 2)
    sheet["group"] = pd.Series(np.where(treated, "b", "a"), sheet.index)[sheet["type"] == "sample"]
    logs[sheet["group"] == "b"] += 1
    blind, result = correct(kind, logs, sheet)
    assert "groups_uneven_batches" in result.warnings
    protected, result = correct(kind, logs, sheet, protect="group")
    assert list(result.warnings) == ["protected_uneven"]
    lost, kept = (
        t.groupby(sheet["group"]).mean().diff().iloc[1].mean() for t in (blind, protected)
    )
    assert lost < 0.75
    assert kept == pytest.approx(1, abs=0.02)


def test_the_removed_terms_span_what_was_subtracted():
    logs, sheet = simulated()
    for kind, options in (
        ("remove_batch", {}),
        ("remove_batch", {"order": "per_batch"}),
        ("sva", {}),
    ):
        corrected, result = correct(kind, logs, sheet, **options)
        rows = sheet["type"] == "sample"
        terms = result.diagnostic(RemovedTerms).covariates.assign(intercept=1.0)[rows]
        assert np.linalg.matrix_rank(terms) == terms.shape[1]
        assert np.linalg.lstsq(terms, (logs - corrected)[rows])[1].max() < 1e-15


def test_a_lone_sample_is_not_flattened_to_the_average():
    logs, sheet = simulated(biology=1)
    sheet.loc["i081", "type"], sheet.loc["i081", "batch"] = "sample", 3
    np.testing.assert_allclose(
        correct("remove_batch", logs, sheet)[0].loc["i081"], logs.loc["i081"]
    )


def test_combat_shifts_blanks_without_stretching_them():
    logs, sheet = simulated(biology=0.1)
    logs.iloc[41:] += np.random.default_rng(0).normal(0, 1, logs.iloc[41:].shape)
    sheet.loc["i001", "type"] = "blank"
    logs.loc["i001"] -= 8
    moved = correct("combat", logs, sheet)[0] - logs
    usual = moved[(sheet["batch"] == 1) & (sheet["type"] == "sample")].mean()
    assert (moved.loc["i001"] - usual).abs().max() < 0.5


def test_an_unknown_reference_batch_is_explained():
    with pytest.raises(NotApplicable, match=r"batch '7'\. Choose from 1 and 2"):
        correct("combat", *simulated(), reference="7")


@pytest.mark.parametrize("kind", WITHOUT_QCS)
def test_a_time_course_that_would_be_erased_is_pointed_out(kind):
    logs, sheet = simulated()
    warnings = correct(kind, logs, sheet.assign(time=sheet["batch"]))[1].warnings
    assert any("'time'" in warning for warning in warnings.values())


def test_references_that_stand_in_for_samples_are_no_judge():
    logs, sheet = simulated()
    result = correct("combat", logs, sheet.replace({"type": {"sample": "reference"}}))[1]
    assert "fitted_to_references" in result.warnings


@batch_kinds
def test_gaps_that_confound_one_feature_leave_it_unchanged(kind):
    logs, sheet = simulated()
    logs.loc[(sheet["group"] == "a") == (sheet["batch"] == 1), "f0"] = np.nan
    logs.loc[sheet["group"] == "a", "f1"] = np.nan  # a marker of one group can still be levelled
    corrected, result = correct(kind, logs, sheet, protect="group")
    np.testing.assert_allclose(corrected["f0"], logs["f0"])
    assert result.warnings["confounded"].endswith(": 1 feature.")
    marker = corrected.loc[sheet["group"] == "b", "f1"]
    assert np.ptp(marker.groupby(sheet["batch"]).mean()) < 0.05
    assert marker.mean() == pytest.approx(logs.loc[marker.index, "f1"].mean(), abs=0.05)
