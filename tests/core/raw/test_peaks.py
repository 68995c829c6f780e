import numpy as np
import pytest
from scipy.ndimage import gaussian_filter1d
from scipy.stats import exponnorm, norm

from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.raw.builder import RunBuilder
from metabodesk.core.raw.run_set import RunSet
from metabodesk.core.raw.traces import Chromatogram, Ion, Trace
from tests.core.raw.made_up import LANDMARKS, SIGMA, TIMES, WIDTH, gaussian, run_of, runs_of

ION = Ion(200.1234)
SHIFTS = np.linspace(-0.3, 0.3, 7)  # several peak widths
AREAS = np.array([1, 5, 2, 0.1, 3, 8, 1]) * 1e6


@pytest.mark.parametrize("has_landmarks", [True, False])
@pytest.mark.parametrize("rt", [3.0, 3.15, None])
def test_a_peak_is_followed_through_its_drift(has_landmarks, rt):
    signals = map(gaussian, 3 + SHIFTS, AREAS)
    peaks = runs_of(signals, SHIFTS if has_landmarks else None).find(ION, rt)
    assert peaks.area == pytest.approx(AREAS, rel=0.01)
    assert peaks.rt == pytest.approx(3 + SHIFTS, abs=0.001)
    assert peaks.width == pytest.approx(WIDTH, rel=0.02)
    assert np.ptp(peaks.start - SHIFTS) < 0.005


def test_a_drift_that_grows_along_the_gradient_is_measured():
    stretches = [0.95, 1, 1.04]
    runs = [run_of({mz: gaussian(rt * s, 1e6) for mz, rt in LANDMARKS}) for s in stretches]
    alignment = RunSet(dict(enumerate(runs))).alignment
    for time in (1.5, 4):
        assert alignment.at(time) == pytest.approx(time * (np.array(stretches) - 1), abs=0.015)


def test_the_mass_window_follows_a_drift_wider_than_itself():
    errors = np.array([-14, -7, 0, 7, 14])
    ions = [(ION.mz, 3), *LANDMARKS]
    runs = {e: run_of({mz * (1 + e / 1e6): gaussian(t, 1e6) for mz, t in ions}) for e in errors}
    peaks = RunSet(runs).find(Ion(ION.mz, ppm=5), 3)
    assert peaks.mass_error == pytest.approx(errors, abs=0.1)


@pytest.mark.parametrize(("apart", "error"), [(1.6, 0.2), (2, 0.05), (4, 0.01)])
@pytest.mark.parametrize("ratio", [0.2, 1, 5])
def test_a_neighbour_is_not_taken_for_an_absent_peak(apart, error, ratio):
    first, second = AREAS * (np.arange(7) % 3 > 0), ratio * np.full(7, 3e6)
    late = 3 + apart * WIDTH
    signals = [
        gaussian(3 + s, a) + gaussian(late + s, b)
        for s, a, b in zip(SHIFTS, first, second, strict=True)
    ]
    runs = runs_of(signals, SHIFTS)
    peaks = runs.find(ION, 3)
    assert peaks.found.tolist() == (first > 0).tolist()
    assert peaks.area[peaks.found] == pytest.approx(first[first > 0], rel=error)
    assert runs.find(ION, late).area == pytest.approx(second, rel=error)


@pytest.mark.parametrize("lacking", [1, 3])
@pytest.mark.parametrize(("apart", "scale"), [(1.8, 1), (2.1, 1), (-2, 1), (1.3, 0.65)])
def test_an_isomer_that_stands_alone_in_a_run_is_not_moved_into_the_gap(lacking, apart, scale):
    has = np.arange(7) >= lacking
    times = 3 + SHIFTS + apart * WIDTH * ~has
    runs = runs_of([gaussian(rt, 1e6, sigma=scale * SIGMA) for rt in times], SHIFTS)
    peaks = runs.find(ION, 3)
    assert peaks.found.tolist() == has.tolist()
    assert peaks.area[has] == pytest.approx(1e6, rel=0.02)
    assert runs.integrate(ION, 3 - 2 * scale * SIGMA, 3 + 2 * scale * SIGMA).area[0] < 5e4


def test_a_compound_may_stray_as_far_as_the_landmarks_do():
    rng, runs = np.random.default_rng(0), {}
    for row, own in enumerate(np.array([0, 0, 2.2, 0, 0]) * WIDTH):
        others = {mz: gaussian(t + rng.uniform(-1.5, 1.5) * WIDTH, 1e6) for mz, t in LANDMARKS}
        runs[row] = run_of({ION.mz: gaussian(3 + own, 1e6)} | others)
    assert RunSet(runs).find(ION, 3).area == pytest.approx(1e6, rel=0.01)


@pytest.mark.parametrize("error", [-14.5, 13, 15])
def test_a_peak_at_the_edge_of_the_mass_window_keeps_its_scans(error):
    rng, runs = np.random.default_rng(0), {}
    for row in range(4):
        builder = RunBuilder("run")
        for time, height in zip(TIMES, gaussian(3, 1e6), strict=True):
            mz = ION.mz * (1 + rng.normal(error, 1.5) / 1e6)
            builder.add(np.array([mz]), np.array([height]), time)
        runs[row] = builder.finish()
    for peaks in (RunSet(runs).find(ION, 3), RunSet(runs).integrate(ION, 2.88, 3.12)):
        assert peaks.area == pytest.approx(1e6, rel=0.01)
        assert peaks.mass_error == pytest.approx(error, abs=1.5)


def test_one_compounds_own_shift_is_followed():
    own = np.array([0, 0, 1.2, 0, -1.5, 0.3, 0]) * WIDTH
    peaks = runs_of(map(gaussian, 3 + own, AREAS), np.zeros(7)).find(ION, 3)
    assert peaks.area == pytest.approx(AREAS, rel=0.01)


@pytest.mark.parametrize("scale", [0.4, 5])
def test_a_peak_unlike_the_runs_others_is_whole(scale):
    signals = [gaussian(3, area, sigma=scale * SIGMA) for area in AREAS]
    assert runs_of(signals, np.zeros(7)).find(ION, 3).area == pytest.approx(AREAS, rel=0.03)


def test_a_peak_that_broadens_in_one_run_is_whole():
    signals = [gaussian(3, 1e6, sigma=scale * SIGMA) for scale in (1, 1, 1, 1, 1, 1, 2)]
    assert runs_of(signals, np.zeros(7)).find(ION, 3).area == pytest.approx(1e6, rel=0.03)


@pytest.mark.parametrize("background", [np.full(len(TIMES), 5e4), 5e4 * (TIMES > 2.5)])
def test_the_background_is_no_part_of_the_area(background):
    noise = np.random.default_rng(0).normal(0, 500, (7, len(TIMES)))
    signals = [gaussian(3, 1e6) + background + own for own in noise]
    assert runs_of(signals, np.zeros(7)).find(ION, 3).area == pytest.approx(1e6, rel=0.03)


SLOPES = {
    "rising": 1e5 * TIMES,
    "falling": 1e5 * (6 - TIMES),
    "tail": 2e5 * exponnorm.pdf(TIMES, 5, 2.5, SIGMA),
}


@pytest.mark.parametrize("kind", SLOPES)
def test_a_sloping_background_is_no_part_of_the_area(kind):
    noise = np.random.default_rng(0).normal(0, 500, (4, len(TIMES)))
    shares = (0, 0.3, 1, 1)
    signals = [gaussian(3, 1e6) + s * SLOPES[kind] + n for s, n in zip(shares, noise, strict=True)]
    assert runs_of(signals, np.zeros(4)).find(ION, 3).area == pytest.approx(1e6, rel=0.1)
    assert not runs_of(SLOPES[kind] + noise, np.zeros(4)).find(ION, 3, 0.2).found.any()


def test_runs_that_begin_just_before_the_peak_get_the_same_baseline():
    signal, runs = gaussian(3, 1e6) + gaussian(3 + 2 * WIDTH, 1e6), {}
    for row, first in enumerate(TIMES.searchsorted([2.9, 2.91, 2.92])):
        runs[row] = run_of({ION.mz: signal[first:]}, TIMES[first:])
    assert RunSet(runs).find(ION, 3).area == pytest.approx(1e6, rel=0.03)


NOISES = {
    "white": lambda rng, n: rng.normal(5000, 1000, n),
    "skewed": lambda rng, n: rng.exponential(1000, n),
    "wavy": lambda rng, n: 5000 + gaussian_filter1d(rng.normal(0, 2000, n), 1.2),
    "spikes": lambda rng, n: rng.uniform(1000, 3000, n) * (rng.random(n) < 0.1),
    "patchy": lambda rng, n: rng.uniform(1000, 3000, n) * (rng.random(n) < 0.4),
}


@pytest.mark.parametrize("kind", NOISES)
def test_noise_is_no_peak_and_a_faint_peak_is_one(kind):
    rng, heights = np.random.default_rng(1), np.repeat([100_000, 10_000, 0], [10, 20, 100])
    shape = gaussian(3, 1) / gaussian(3, 1).max()
    signals = [height * shape + NOISES[kind](rng, len(TIMES)) for height in heights]
    found = runs_of(signals, np.zeros(len(heights))).find(ION, 3).found
    assert found[heights > 0].all()
    assert found[heights == 0].mean() <= 0.02


def test_a_spike_on_a_wave_of_the_background_is_no_peak():
    signal = 5e4 + gaussian(3, 1e5)
    signal[TIMES.searchsorted(3)] = 2e6
    assert not runs_of([signal], [0]).find(ION, 3).found.any()


def test_an_ion_without_signal_has_no_peak_and_one_outside_the_run_no_area():
    runs = runs_of(map(gaussian, 3 + SHIFTS, AREAS), SHIFTS)
    absent = runs.find(Ion(300.5), 3)
    assert not absent.found.any()
    assert absent.area.tolist() == [0] * 7
    assert np.isnan(runs.find(ION, 30).area).all()


def test_given_bounds_move_with_each_run():
    runs = runs_of(map(gaussian, 3 + SHIFTS, AREAS), SHIFTS)
    share = norm.cdf(1) - norm.cdf(-2)
    assert runs.integrate(ION, 3 - 2 * SIGMA, 3 + SIGMA).area == pytest.approx(
        share * AREAS, rel=0.01
    )
    drawn = runs.integrate(ION, 3.3 - 2 * SIGMA, 3.3 + SIGMA, drawn_on="6")
    assert drawn.area == pytest.approx(share * AREAS, rel=0.01)
    assert drawn.start[6] == pytest.approx(3.3 - 2 * SIGMA, abs=1e-12)
    with pytest.raises(MetaboDeskError, match="start before"):
        runs.integrate(ION, 3, 3)


def test_a_switching_run_is_integrated_in_one_polarity():
    builder = RunBuilder("run")
    for number, time in enumerate(TIMES):
        sign = 1 if number % 2 else -1
        builder.add(
            np.array([ION.mz]), gaussian(3, 2e6 - sign * 1e6, TIMES[[number]]), time, 1, sign
        )
    runs = RunSet({"run": builder.finish()})
    areas = [runs.find(Ion(ION.mz, sign), 3).area[0] for sign in (1, -1, 0)]
    assert areas == pytest.approx([1e6, 3e6, 3e6], rel=0.01)


def test_scans_of_another_mass_range_are_not_zeros():
    builder = RunBuilder("run")
    for number, time in enumerate(TIMES):
        mz, scanned = (ION.mz, (70, 300)) if number % 2 else (500.123, (300, 900))
        builder.add(np.array([mz]), gaussian(3, 1e6, TIMES[[number]]), time, mass_range=scanned)
    assert RunSet({"run": builder.finish()}).find(ION, 3).area == pytest.approx([1e6], rel=0.01)


@pytest.mark.parametrize("error", [-6, 0, 3, 8])
def test_profile_peaks_give_their_own_mass_and_height(error):
    """At a resolution of 25,000, with points 11 ppm apart."""
    mz = ION.mz * (1 + np.arange(-10, 11) * 11e-6)
    across = np.exp(-0.5 * ((mz / ION.mz - 1 - error / 1e6) / 17e-6) ** 2)
    run = run_of(dict(zip(mz, np.outer(across, gaussian(3, 1e7)), strict=True)), is_profile=True)
    peaks = RunSet({"run": run}).find(ION, 3)
    assert peaks.mass_error == pytest.approx([error], abs=0.2)
    assert peaks.area == pytest.approx([1e7], rel=0.01)


def test_the_scheduled_window_at_the_expected_time_is_taken():
    builder = RunBuilder("run")
    for rt, area, product in ((2, 1e6, 86.1), (2.6, 3e6, 86.1), (2.6, 5e6, 69.1)):
        times = TIMES[np.abs(TIMES - rt) < 0.3]
        trace = Trace(times, gaussian(rt, area, times) + 100)
        builder.chromatograms.append(Chromatogram("", trace, 132.1, product))
    runs = RunSet({"run": builder.finish()})
    wanted = ((86.1, 2), (86, 2.6), (69.1, 2.6), (44, 2))
    areas = [runs.find(Ion(132.1, product=product), rt).area[0] for product, rt in wanted]
    assert areas == pytest.approx([1e6, 3e6, 5e6, np.nan], rel=0.01, nan_ok=True)


def test_a_transition_is_found_in_ms2_spectra():
    builder = RunBuilder("run")
    for time, height in zip(TIMES, gaussian(3, 1e6), strict=True):
        for precursor, scale in ((132.1019, 1), (150.0583, 7)):
            mz, intensity = np.array([69.0699, 86.0964]), scale * height * np.array([0.5, 1])
            builder.add(mz, intensity, time, 2, precursor=precursor)
    peaks = RunSet({"run": builder.finish()}).find(Ion(132.102, product=86.0964), 3)
    assert peaks.area == pytest.approx([1e6], rel=0.01)
