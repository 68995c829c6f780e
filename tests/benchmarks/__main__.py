"""Times MetaboDesk, with each peer in the same run, and prints Markdown tables."""

import os
import random
import tempfile
from argparse import ArgumentParser
from pathlib import Path

from metabodesk.core.errors import MetaboDeskError
from tests.benchmarks import scale, sweep, targets, window
from tests.benchmarks.inputs import SIZES, simulated, write_files
from tests.benchmarks.peers import in_r
from tests.support import REAL_STUDIES, SHARED, real_study

PARTS = ("targets", "window", "scale", "methods", "files")


def table(title, headers, rows):
    print(f"\n{title}\n\n| {' | '.join(headers)} |\n|{'---|' * len(headers)}")
    for row in rows:
        cells = [
            (f"{c:.3g}" if c < 1000 else f"{c:,.0f}") if isinstance(c, float) else str(c)
            for c in row
        ]
        print(f"| {' | '.join(cells)} |", flush=True)


def against_peers(study, folder, wanted):
    jobs = targets.rows(study, folder)
    jobs.append(
        (
            "exclusion",
            10,
            lambda: window.after_an_exclusion(study, folder),
            lambda: in_r("standard", study, folder),
        )
    )
    for name, least, time_ours, time_theirs in jobs:
        # On the large size, SERRF would take minutes and its peer an hour.
        if wanted(name) and (name != "serrf" or study.values.size < 2e6):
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
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    real = REAL_STUDIES if SHARED.exists() else []
    parser.add_argument(
        "--on", nargs="+", choices=[*SIZES, *real], default=["typical", "large", *real[3:4]]
    )
    parser.add_argument("--only", nargs="+", metavar="JOB", help="by default, all")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    options = parser.parse_args()
    print(f"Seed {options.seed}, {os.cpu_count()} cores. Times are in seconds.")

    def wanted(name):
        return not options.only or name in options.only

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        os.environ["XDG_DATA_HOME"] = scratch  # where the window would leave autosaves
        for name in options.on if {"targets", "methods", "files"} & set(options.parts) else ():
            study = simulated(name, options.seed) if name in SIZES else real_study(name)
            if "targets" in options.parts:
                headers = ["Job", "Ours", "Peer", "Times faster", "Target", ""]
                table(f"Beside the peers: {name}", headers, against_peers(study, folder, wanted))
            if "methods" in options.parts:
                headers = ["Method", "API", "Command line", "Window", "Stall", "Slowest view", ""]
                table(f"Each method: {name}", headers, sweep.each_method(study, folder, wanted))
            if "files" in options.parts:
                table(f"Files: {name}", ["Job", "Seconds"], sweep.each_file(study, folder))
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


main()
