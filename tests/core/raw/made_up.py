"""Runs of Gaussian peaks whose areas, times and masses are known."""

import numpy as np

from metabodesk.core.raw.builder import RunBuilder
from metabodesk.core.raw.run_set import RunSet

TIMES = np.arange(0, 6, 1 / 120)
WIDTH = 0.08  # minutes, at half height
SIGMA = WIDTH / np.sqrt(8 * np.log(2))
LANDMARKS = [(400.1234 + 7.013 * n, 0.6 + 0.16 * n) for n in range(30)]


def gaussian(rt, area, times=TIMES, sigma=SIGMA):
    """The area is in intensity x seconds."""
    return area / (60 * sigma * np.sqrt(2 * np.pi)) * np.exp(-0.5 * ((times - rt) / sigma) ** 2)


def run_of(ions, times=TIMES, **facts):
    """ions: The intensities at each m/z. Those under 1 are not recorded."""
    builder, mz = RunBuilder("run"), np.array(list(ions))
    for time, scan in zip(times, np.array(list(ions.values())).T, strict=True):
        builder.add(mz[scan >= 1], scan[scan >= 1], time, **facts)
    return builder.finish()


def runs_of(signals, shifts=None, mz=200.1234):
    """One ion's chromatogram in each run. With `shifts`, there are other peaks that moved so."""
    runs = {}
    for row, signal in enumerate(signals):
        others = {} if shifts is None else {m: gaussian(t + shifts[row], 1e6) for m, t in LANDMARKS}
        runs[str(row)] = run_of({mz: signal} | others)
    return RunSet(runs)
