"""The guarantees of a planned sequence, on any sheet."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from metabodesk import MetaboDeskError
from metabodesk.core.planning.sequence import RunOrder, plan_run, without_values
from metabodesk.core.study.design_check import check_design, conditioning_qcs

ANY = settings(max_examples=80, deadline=None, derandomize=True, database=None)


def sheet_of(**columns):
    table = pd.DataFrame(columns)
    return table.set_axis([f"s{n}" for n in range(len(table))])


def samples_of(plan):
    return plan.sheet[plan.sheet["type"] == "sample"]


@st.composite
def sheets(draw):
    """Groups of any sizes, subjects within or across them, gaps, and rows that are no samples."""
    rng, size = np.random.default_rng(draw(st.integers(0, 999))), draw(st.integers(1, 90))
    groups = ["a", "b", "c", "d", None][: draw(st.integers(1, 5))]
    subject = rng.integers(0, draw(st.integers(1, 2 * size)), size)
    group = rng.choice(np.array(groups, object), 2 * size, p=rng.dirichlet([2] * len(groups)))
    types = ["sample"] * 12 + ["qc", "blank", "reference"] * draw(st.booleans())
    return sheet_of(
        type=["sample", *rng.choice(types, size - 1)],
        group=group[subject] if draw(st.booleans()) else group[:size],
        subject=[f"p{n}" if n % 7 else None for n in subject],
        age=rng.normal(50, 10, size).round(),
    )


choices = st.builds(
    RunOrder,
    balance=st.sampled_from([("group",), ("group", "age"), ()]),
    subject=st.sampled_from(["subject", None]),
    batch_size=st.integers(6, 100),
    qc_every=st.integers(1, 20),
    conditioning=st.integers(0, 8),
    blanks=st.sampled_from(["none", "start", "end", "both_ends"]),
    references=st.integers(0, 3),
    seed=st.integers(0, 99),
)


@ANY
@given(sheets(), choices)
def test_any_sheet_gets_every_guarantee_or_a_reason(sheet, chosen):
    is_sample = sheet["type"] == "sample"
    largest = sheet["subject"][is_sample].value_counts().max() if chosen.subject else 1
    try:
        run = plan_run(sheet, chosen).sheet
    except MetaboDeskError as error:
        assert "Raise the batch size" in str(error)
        assert is_sample.sum() > chosen.batch_size, "one batch can always be laid out"
        assert ("cannot share a batch" in str(error)) == (largest > chosen.batch_size)
        return
    assert run.index.is_unique and run["order"].tolist() == list(range(1, len(run) + 1))
    assert run["batch"].is_monotonic_increasing
    assert run.loc[sheet.index, sheet.columns].fillna("").to_numpy().tolist() == (
        sheet.fillna("").to_numpy().tolist()
    )
    samples = run[run["type"] == "sample"]
    assert len(samples) == is_sample.sum()
    if chosen.subject:
        assert (samples.groupby("subject")["batch"].nunique() == 1).all()
    for _, batch in run.groupby("batch"):
        letters = "".join(kind[0] for kind in batch["type"])
        assert 1 <= letters.count("s") <= chosen.batch_size
        assert letters.count("r") >= chosen.references
        assert letters.count("b") >= {"none": 0, "both_ends": 2}.get(chosen.blanks, 1)
        inner = letters.replace("b", "")
        assert inner.startswith("q" * (chosen.conditioning + 1)) and inner.endswith("q")
        assert max(map(len, inner.split("q"))) <= chosen.qc_every
    column = "group" if chosen.balance else "none"
    assert {f.level for f in check_design(without_values(run), column)} <= {"good", "info"}


@ANY
@given(
    st.lists(st.integers(2, 40), min_size=2, max_size=5), st.integers(12, 100), st.integers(0, 9)
)
@example([2, 2], 100, 0)
def test_independent_samples_are_spread_as_evenly_as_can_be(sizes, batch_size, seed):
    sheet = sheet_of(group=np.repeat(list("abcde")[: len(sizes)], sizes))
    samples = samples_of(plan_run(sheet, RunOrder(batch_size=batch_size, seed=seed)))
    table = pd.crosstab(samples["batch"], samples["group"])
    assert len(table) == -(-sum(sizes) // batch_size)
    assert np.ptp(table.to_numpy(), axis=0).max() <= 1 and np.ptp(table.sum(axis=1)) <= 1
    for _, batch in samples.groupby("batch"):
        so_far = pd.get_dummies(batch["group"]).cumsum().to_numpy()
        due = np.outer(np.arange(1, len(batch) + 1), so_far[-1] / len(batch))
        assert np.abs(so_far - due).max() < 1 + (len(sizes) - 2) * so_far[-1].max() / len(batch)


def test_equal_groups_run_in_permuted_blocks_with_a_qc_after_every_five():
    plan = plan_run(sheet_of(group=list("abc") * 20))
    blocks = samples_of(plan)["group"].to_numpy().reshape(-1, 3)
    assert all(set(block) == set("abc") for block in blocks)
    assert len({tuple(block) for block in blocks}) >= 5
    assert "".join(kind[0] for kind in plan.sheet["type"]) == "qqqbqqqq" + "sssssq" * 12
    flagged = plan.sheet.index[conditioning_qcs(without_values(plan.sheet))]
    assert len(flagged) and flagged.str.startswith("QC_cond").all()


def test_every_sample_is_as_likely_to_come_early_as_late():
    sheet, chosen = sheet_of(group=list("aaaabbbb")), (RunOrder(seed=n) for n in range(120))
    places = pd.concat([samples_of(plan_run(sheet, each))["order"].rank() for each in chosen])
    assert np.allclose(places.groupby(level=0).mean(), 4.5, atol=0.7)  # over 3 standard errors


def test_several_columns_are_balanced_while_subjects_stay_together():
    rng = np.random.default_rng(1)
    people = sheet_of(
        group=rng.choice(["case", "control"], 120),
        sex=rng.choice(["f", "m"], 120, p=[0.7, 0.3]),
        age=rng.normal(50, 12, 120),
    )
    sheet = sheet_of(**people.loc[people.index.repeat(2)].reset_index(names="subject"))
    samples = samples_of(plan_run(sheet, RunOrder(balance=("group", "sex", "age"), batch_size=60)))
    for column in (samples["group"], samples["sex"], pd.qcut(samples["age"], 4)):
        assert np.ptp(pd.crosstab(samples["batch"], column).to_numpy(), axis=0).max() <= 4


def test_the_seed_decides_and_the_order_of_the_rows_does_not():
    sheet = sheet_of(group=list("ab") * 15)
    first = plan_run(sheet).sheet
    assert first.equals(plan_run(sheet[::-1]).sheet)
    assert not first.index.equals(plan_run(sheet, RunOrder(seed=1)).sheet.index)


def test_planning_a_plan_again_adds_nothing_and_loses_nothing():
    first = plan_run(sheet_of(group=list("ab") * 15), RunOrder(references=2)).sheet
    second = plan_run(first, RunOrder(references=2, seed=1)).sheet
    assert set(second.index) == set(first.index)
    assert second["order_input"].to_dict() == first["order"].to_dict()


def test_an_extraction_batch_can_be_balanced():
    sheet = sheet_of(batch=list("xy") * 20)
    samples = samples_of(plan_run(sheet, RunOrder(balance=("batch",), batch_size=20)))
    assert (pd.crosstab(samples["batch"], samples["batch_input"]) == 10).all(axis=None)


def test_a_sheet_without_groups_is_shuffled_with_a_warning():
    plan = plan_run(sheet_of(note=["x"] * 20))
    assert [f.name for f in plan.findings if f.level == "warn"] == ["no_groups"]


def test_the_best_faulty_sequence_can_be_had_with_its_warning():
    sheet = sheet_of(group=list("aabb"), subject=list("ppqq"))
    plan = plan_run(sheet, RunOrder(batch_size=3, allow_warnings=True))
    assert [f.name for f in plan.findings if f.level == "bad"] == ["groups_nested"]


@pytest.mark.parametrize(
    ("columns", "chosen", "message"),
    [
        ({"group": list("ab")}, {"balance": ("gruop",)}, "no column 'gruop'.*Did you mean 'group'"),
        ({"group": list("ab")}, {"subject": "mouse"}, "no column 'mouse' to keep together"),
        ({"subject": list("ppp")}, {"batch_size": 2}, "'p' .* has 3 samples.*size to 3"),
        ({"type": ["qc", "blank"]}, {}, "no study samples"),
        ({"group": list("aabb"), "subject": list("ppqq")}, {"batch_size": 3}, "No batch holds"),
    ],
)
def test_what_cannot_be_met_is_explained(columns, chosen, message):
    with pytest.raises(MetaboDeskError, match=message):
        plan_run(sheet_of(**columns), RunOrder(**chosen))
