"""Raw files: reading beside pyopenms, and a study of 200 runs of 100 MB."""

import math
import os
import statistics
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from importlib.util import find_spec
from multiprocessing import get_context

import numpy as np
import pandas as pd
import psutil

import metabodesk as md
from metabodesk.core.errors import Cancelled
from metabodesk.core.planning.raw_signal import Instrument, simulate_signal
from metabodesk.core.progress import Progress
from metabodesk.core.raw.run_set import RunSet
from metabodesk.core.raw.traces import Ion
from metabodesk.io.exporting.mzml import write_raw_files
from metabodesk.io.raw.folder import open_runs
from metabodesk.io.raw.index import RawIndex
from tests.support import SHARED

RUNS, DISTINCT = 200, 4
IONS = np.linspace(100, 600, 100).tolist()


def large_runs(folder, count, seed):
    """Of 100 MB: 15 minutes, 3,000 peaks, and four scans a second of some 2,000 points."""
    rng = np.random.default_rng(seed)
    features = pd.DataFrame({"mz": rng.uniform(70, 1000, 3000), "rt": rng.uniform(0.5, 14.5, 3000)})
    areas = pd.DataFrame(rng.lognormal(13, 1.5, 3000) * rng.lognormal(0, 0.3, (count, 3000)))
    study = md.Study.from_frames(areas, features=features)
    instrument = Instrument(scan_time=0.25, noise_ions=1780, fragmented=1000)
    return features, write_raw_files(simulate_signal(study, instrument, seed), folder)


def ours(path):
    run = md.read_raw(path)
    return run.tic(), [run.eic(mz, ppm=10) for mz in IONS]


def pyopenms(path):
    """Its own extraction over all ions at once, which is far quicker than a loop over spectra."""
    import pyopenms as oms

    run = oms.MSExperiment()
    oms.MzMLFile().load(str(path), run)
    windows = np.array([[mz * (1 - 1e-5), mz * (1 + 1e-5), 0, 1e9] for mz in IONS])
    return run.calculateTIC(), run.extractXICsFromMatrix(
        oms.MatrixDouble.fromNdArray(windows), 1, "sum"
    )


def _side_by_side(paths):
    readers = [ours, pyopenms] if find_spec("pyopenms") else [ours]
    times = [[], []]
    for _ in range(6):
        for reader, own in zip(readers, times, strict=False):
            start = time.process_time()
            for path in paths:
                reader(path)
            own.append(time.process_time() - start)
    return [statistics.median(own[1:]) if own else math.nan for own in times]


def _apart(work, *arguments):
    """In a new process, whose memory and threads are its own."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def against_pyopenms(folder, seed):
    """Reading, the TIC and 100 ions, on one core."""
    os.environ["OMP_NUM_THREADS"] = "1"
    sets = {
        "Orbitrap DDA": sorted(SHARED.glob("raw/mzmine_qc/*.mzML")),
        "Orbitrap, gzipped, 50 points a scan": sorted(SHARED.glob("raw/falkor/*.gz")),
        "Orbitrap profile": sorted(SHARED.glob("raw/formats/gc_orbi*")),
        "Simulated": large_runs(folder / "one", 1, seed)[1],
    }
    for name, paths in sets.items():
        if paths:
            mine, theirs = _apart(_side_by_side, paths)
            size = sum(path.stat().st_size for path in paths) / 1e6
            yield f"{name} ({len(paths)})", size, mine, theirs, theirs / mine


def at_scale(folder, seed):
    """Needs 13 GB of disk. The files are links to four, but each is read and indexed by itself."""
    features, distinct = large_runs(folder / "distinct", DISTINCT, seed)
    paths = [folder / f"run {number}.mzML" for number in range(RUNS)]
    for number, path in enumerate(paths):
        path.hardlink_to(distinct[number % DISTINCT])
    return _apart(_study, paths, features, RawIndex(folder / "index"))


def _study(paths, features, index):
    process, memory, asked = psutil.Process(), [0], []

    def watch_memory():
        while True:
            memory[0] = max(memory[0], process.memory_info().rss)
            time.sleep(0.02)

    def cancel_soon(_, fraction):
        if fraction > 0.002:
            asked.append(time.perf_counter())
            raise Cancelled

    def seconds(work):
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    threading.Thread(target=watch_memory, daemon=True).start()
    with suppress(Cancelled):
        open_runs(paths, Progress(cancel_soon), index)
    rows = [("Cancel, s", time.perf_counter() - asked[0], "")]
    cpu, wall = time.process_time(), seconds(lambda: open_runs(paths, index=index))
    rows += [
        ("Index, s", wall, ""),
        ("Index, cores busy", (time.process_time() - cpu) / wall, ""),
        ("Index, GB", index.size() / 1e9, ""),
        ("Open again, s", seconds(lambda: open_runs(paths, index=index)), ""),
    ]
    runs = RunSet({path.stem: run for path, run in open_runs(paths, index=index).runs.items()})
    rows.append(("Align, s", seconds(lambda: runs.alignment), ""))
    ions = [(Ion(mz), rt) for mz, rt in features.to_numpy().tolist()]
    traces = [seconds(lambda ion=ion: runs.traces(ion)) for ion, _ in ions[:30]]
    peaks = [seconds(lambda each=each: runs.find(*each)) for each in ions[30:60]]
    return [
        *rows,
        ("One ion from all runs, s", statistics.median(traces), 0.2),
        ("Its peak found and integrated, s", statistics.median(peaks), 0.2),
        ("Peak memory, GB", memory[0] / 1e9, 2),
    ]
