import numpy as np
import pytest
from sklearn.preprocessing import StandardScaler

import metabodesk as md
from metabodesk.core.steps.transform.log import Glog, Log, Root
from metabodesk.core.steps.transform.scaling import Scaling
from tests.core.steps.tables import after, study_of
from tests.support import small_frames

VALUES = np.array([[1.0, 8], [100, np.nan], [64, 1000]])


@pytest.mark.parametrize(
    ("step", "function", "name"),
    [
        (Log(), np.log2, "log2"),
        (Log(base=10), np.log10, "log10"),
        (Log(base=2.718), np.log, "ln"),
        (Log(base="e"), np.log, "ln"),
        (Root(), np.sqrt, "square root"),
        (Root(degree=3), np.cbrt, "cube root"),
        (Glog(offset=5), lambda x: np.log2((x + np.sqrt(x**2 + 25)) / 2), "glog, bend at 5"),
    ],
)
def test_transforms_are_their_formulas_and_can_be_undone(step, function, name):
    result = after(study_of(VALUES), step)
    np.testing.assert_allclose(result.study.values, function(VALUES))
    np.testing.assert_allclose(result.study.linear(), VALUES)
    assert result.outcome == name


@pytest.mark.parametrize("value", [0, -3])
def test_a_value_without_a_logarithm_gets_a_message_that_offers_glog(value):
    study = study_of([[value, 10], [1e6, 20]], keep_zeros=True)
    with pytest.raises(md.MetaboDeskError, match=r"1 value.*Use glog"):
        after(study, Log(optional=True))
    result = after(study, Log(nonpositive="glog"))
    assert np.isfinite(result.study.values).all()
    assert result.study.values[1, 0] == pytest.approx(np.log2(1e6))
    assert "generalised" in result.sentence


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ((Log(), Log()), "already on the log2 scale"),
        ((Scaling(), Log()), "already scaled"),
        ((Scaling(), Scaling()), "already scaled"),
    ],
)
def test_a_meaningless_order_is_refused(steps, message):
    with pytest.raises(md.MetaboDeskError, match=message):
        after(study_of(VALUES), *steps)


def test_logarithms_that_were_not_declared_are_noticed():
    values, _ = small_frames()
    assert "looks_logged" in after(study_of(np.log2(values.to_numpy())), Log()).warnings
    assert not after(study_of(values.to_numpy() / 1e5), Log()).warnings


@pytest.mark.parametrize(
    ("method", "divisor"),
    [("center", 1), ("auto", 4), ("pareto", 2), ("range", 8), ("vast", 16 / 6), ("level", 6)],
)
def test_scaling_is_fitted_on_samples_and_only_centres_a_constant(method, divisor):
    values = {"varies": [2, 6, 10, 106], "constant": [0.1] * 4}
    study = study_of(values, type=["sample"] * 3 + ["qc"])
    scaled = after(study, Scaling(method=method)).study.values
    np.testing.assert_allclose(scaled[:, 0], np.array([-4, 0, 4, 100]) / divisor)
    np.testing.assert_allclose(scaled[:, 1], 0, atol=1e-15)


def test_autoscaling_agrees_with_scikit_learn():
    values = np.random.default_rng(0).lognormal(5, 1, (10, 4))
    expected = StandardScaler().fit_transform(values) * np.sqrt(9 / 10)  # it divides by n
    np.testing.assert_allclose(
        after(study_of(values), Scaling(method="auto")).study.values, expected
    )
