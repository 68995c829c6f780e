import pytest

from metabodesk.core.raw.builder import RunBuilder
from metabodesk.core.raw.extraction import Target, extract_peaks
from metabodesk.core.raw.run_set import RunSet
from metabodesk.core.raw.traces import Chromatogram, Ion, Trace
from tests.core.raw.made_up import TIMES, WIDTH, gaussian, run_of


def extracted(run, **listed):
    table = extract_peaks(RunSet({"run": run}), [Target(n, *facts) for n, facts in listed.items()])
    return table.areas[0], " ".join(table.notices)


def test_ions_within_one_mass_window_are_named_and_a_smaller_tolerance_parts_them():
    run = run_of({280.1: gaussian(3, 1e5), 280.1035: gaussian(3, 1e6)})
    _, said = extracted(run, a=(Ion(280.1), 3), b=(Ion(280.1035), 3))
    assert "the same peak" in said
    assert "a / b" in said
    areas, said = extracted(run, a=(Ion(280.1, ppm=5), 3), b=(Ion(280.1035, ppm=5), 3))
    assert areas == pytest.approx([1e5, 1e6], rel=0.01)
    assert not said


def test_transitions_are_named_only_if_they_read_one_chromatogram():
    builder = RunBuilder("run")
    for precursor, area in ((300.2, 1e6), (300.4, 2e6)):
        trace = Trace(TIMES, gaussian(3, area))
        builder.chromatograms.append(Chromatogram("", trace, precursor, 184.1))
    precursors = {"a": 300.2, "b": 300.4, "c": 300.1}
    listed = {name: (Ion(mz, product=184.1), 3) for name, mz in precursors.items()}
    assert ": a / c." in extracted(builder.finish(), **listed)[1]


@pytest.mark.parametrize(
    ("signal", "mz", "message"),
    [
        (gaussian(3 + 2.5 * WIDTH, 1e6), 280.1, "far from the listed time"),
        (gaussian(3, 1e6), 280.1035, "far from the listed m/z"),
        (gaussian(3, 1e6) + gaussian(3 + 1.4 * WIDTH, 2e6), 280.1, "rough: a (1 file)"),
    ],
)
def test_a_doubtful_peak_is_named(signal, mz, message):
    assert message in extracted(run_of({mz: signal}), a=(Ion(280.1), 3))[1]
