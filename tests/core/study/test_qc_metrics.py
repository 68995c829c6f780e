import numpy as np
import pandas as pd
import pytest

import metabodesk as md
from metabodesk.core.study.qc_metrics import (
    described_samples,
    pooled_rsd,
    reference_sets,
    replicate_sets,
)


def study_of(values, **sheet):
    ids = [f"s{number:03d}" for number in range(len(values))]
    return md.Study.from_frames(pd.DataFrame(values, ids), pd.DataFrame(sheet, ids))


def test_a_subject_at_another_time_or_in_another_group_is_no_replicate():
    study = study_of(np.ones(5), subject=list("aaaab"), time=[0, 0, 1, 0, 0], group=list("xxxyx"))
    assert [rows.tolist() for rows in replicate_sets(study)] == [[0, 1]]


def test_different_reference_materials_are_not_pooled():
    study = study_of([9, 11, 90, 110], type="reference", reference_id=list("aabb"))
    assert pooled_rsd(study, reference_sets(study)) == pytest.approx([10 * np.sqrt(2)])


@pytest.mark.parametrize("robust", [False, True])
@pytest.mark.parametrize("repeats", [2, 3])
def test_duplicates_and_triplicates_give_the_true_rsd(robust, repeats):
    rng = np.random.default_rng(0)
    subject = np.repeat(np.arange(60), repeats)
    values = rng.lognormal(10, 1, (60, 200))[subject] * rng.normal(1, 0.1, (len(subject), 200))
    study = study_of(values, subject=subject)
    rsd = pooled_rsd(study, replicate_sets(study), robust=robust)
    assert rsd.mean() == pytest.approx(10, abs=0.4)


def test_a_users_column_survives_beside_a_figure_of_the_same_name():
    table = described_samples(study_of([1.0, np.nan], missing=["no", "maybe"]))
    assert table[["missing_input", "missing"]].to_numpy().tolist() == [["no", 0], ["maybe", 1]]
