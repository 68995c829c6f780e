import numpy as np

from metabodesk.core.steps.correct.auto.run_smoother import Run, Smoother


def test_a_curve_is_read_between_and_beyond_its_points():
    known = Run(np.array([0, 0, 2]), np.array([2.0, 6.0, 20.0]))
    at = Run(np.array([0, 0, 0, 0, 1, 2]), np.array([0, 3, 9, np.nan, 12, 30]))
    curve = known.read(np.array([[1.0], [5.0], [7.0]]), at)
    np.testing.assert_allclose(curve[:, 0], [1, 2, 5, 3, 0, 7])


def test_an_unevenly_sampled_random_walk_is_smoothed_as_if_its_variance_were_known():
    rng = np.random.default_rng(0)
    x = np.sort(rng.choice(200, 40, replace=False)) + 1.0
    walks = rng.normal(0, 0.5, (201, 500)).cumsum(0)[x.astype(int) - 1]
    values = walks + rng.normal(size=walks.shape)
    covariance = 0.25 * np.minimum.outer(x, x)
    exact = covariance @ np.linalg.solve(covariance + np.eye(40), values)
    smoother = Smoother(Run(np.zeros(40, int), x), 40)
    curve = smoother.robust_fit(values.astype(np.float32))[0]
    assert np.std(curve - walks) < 1.04 * np.std(exact - walks)


def test_batch_offsets_are_shrunk_as_by_a_random_effects_model():
    rng = np.random.default_rng(0)
    batch = np.repeat(np.arange(20), 4)
    values = rng.normal(0, 0.5, (20, 500))[batch] + rng.normal(size=(80, 500))
    smoother = Smoother(Run(batch, np.arange(80.0)), 1)
    curve = smoother.robust_fit(values.astype(np.float32))[0][::4]
    means = values.reshape(20, 4, -1).mean(1)
    slope = np.polyfit((means - means.mean(0)).ravel(), (curve - curve.mean(0)).ravel(), 1)[0]
    assert abs(slope - 0.25 / (0.25 + 1 / 4)) < 0.05
