"""Times MetaboDesk, with each peer in the same run, and prints Markdown tables."""

import compileall
import math
import os
import random
import tempfile
from argparse import ArgumentParser
from pathlib import Path

import metabodesk
from metabodesk.core.errors import MetaboDeskError
from tests.benchmarks import biology, designs, models, raw, scale, sweep, targets, window
from tests.benchmarks.inputs import SIZES, simulated, write_files
from tests.benchmarks.peers import in_r
from tests.support import REAL_STUDIES, SHARED, real_study

PARTS = (
    "targets",
    "designs",
    "window",
    "scale",
    "methods",
    "models",
    "growth",
    "views",
    "files",
    "raw",
    "biology",
)
ON_REQUEST = ("raw_scale",)


def table(title, headers, rows):
    print(f"\n{title}\n\n| {' | '.join(headers)} |\n|{'---|' * len(headers)}")
    for row in rows:
        print(f"| {' | '.join(map(cell, row))} |", flush=True)


def cell(value):
    if not isinstance(value, float):
        return str(value)
    return "" if math.isnan(value) else f"{value:.3g}" if value < 1000 else f"{value:,.0f}"


def against_peers(study, folder, wanted, real):
    jobs = targets.rows(study, folder)
    jobs.append(
        (
            "exclusion",
            10 if real else 20,
            lambda: window.after_an_exclusion(study, folder),
            lambda: in_r("standard", study, folder),
        )
    )
    for name, least, time_ours, time_theirs in jobs:
        if wanted(name):
            try:
                ours, theirs = time_ours(), time_theirs()
            except MetaboDeskError:
                continue  # a real study may have no groups to compare
            yield (
                name,
                ours,
                theirs,
                theirs / ours,
                least,
                "" if theirs / ours >= least else "short",
            )


def main():
    parser = ArgumentParser("python -m tests.benchmarks", description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS + ON_REQUEST, default=PARTS)
    real = REAL_STUDIES if SHARED.exists() else []
    parser.add_argument(
        "--on", nargs="+", choices=[*SIZES, *real], default=["typical", "large", *real[3:4]]
    )
    parser.add_argument("--only", nargs="+", metavar="JOB", help="by default, all")
    parser.add_argument(
        "--patience", type=float, default=30, help="seconds after which a method is cancelled"
    )
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    options = parser.parse_args()
    print(f"Seed {options.seed}, {os.cpu_count()} cores. Times are in seconds.")

    compileall.compile_dir(Path(metabodesk.__file__).parent, quiet=1)  # as installing does

    def wanted(name):
        return not options.only or {name, name.partition("/")[0]} & set(options.only)

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        os.environ["XDG_DATA_HOME"] = scratch  # where the window would leave autosaves
        for name in (
            options.on
            if set(options.parts)
            - {"designs", "growth", "window", "scale", "raw", "biology", *ON_REQUEST}
            else ()
        ):
            study = simulated(name, options.seed) if name in SIZES else real_study(name)
            if "targets" in options.parts:
                headers = ["Job", "Ours", "Peer", "Times faster", "Target", ""]
                rows = against_peers(study, folder, wanted, name in real)
                table(f"Beside the peers: {name}", headers, rows)
            if "methods" in options.parts:
                rows = sweep.each_method(study, folder, wanted, options.patience)
                table(f"Each method: {name}", ["Method", "API", "Command line"], rows)
            if "models" in options.parts and name in SIZES:
                headers = ["Job", "Ours", "Peer", "Times faster"]
                table(
                    f"Models, in CPU seconds: {name}", headers, models.against_scikit_learn(study)
                )
            if "views" in options.parts:
                headers = ["Method", "Drawn", "Stall", "in", "Cancel", "Slowest view", ""]
                rows = sweep.each_in_the_window(study, folder, wanted, options.patience)
                table(f"Each method in the window: {name}", headers, rows)
            if "files" in options.parts:
                table(f"Files: {name}", ["Job", "Seconds"], sweep.each_file(study, folder))
        if "growth" in options.parts:
            headers = ["Job", "300 injections", "3,000", "Times longer", "Limit"]
            table("PLS-DA, in CPU seconds", headers, models.growth_of_plsda(options.seed))
        if "designs" in options.parts:
            headers = ["Job", "Peer", "Ours", "Theirs", "Times faster"]
            rows = designs.against_peers(options.seed, folder, wanted)
            table("Hidden factors, normalization, time and survival: typical", headers, rows)
        if "window" in options.parts:
            files = write_files(simulated("window", options.seed), folder)
            table(
                "The window on 1,000 x 20,000",
                ["What", "Seconds", "Limit"],
                window.responsiveness(files, folder),
            )
        if "scale" in options.parts:
            rows = (
                (size, *scale.measure(size, options.seed, folder))
                for size in ("large", "huge", "tall")
            )
            table("Scale", ["Size", "Seconds", "ns a cell", "Peak GB", "Times the matrix"], rows)
        if "biology" in options.parts:
            table("Annotating and enriching", biology.HEADERS, biology.rows(options.seed))
        if "raw" in options.parts:
            headers = ["Files", "MB", "Ours", "pyopenms", "Times faster"]
            table("Raw files, in CPU seconds", headers, raw.against_pyopenms(folder, options.seed))
        if "raw_scale" in options.parts:
            table(
                "200 runs of 100 MB",
                ["What", "Measured", "Limit"],
                raw.at_scale(folder, options.seed),
            )


main()
