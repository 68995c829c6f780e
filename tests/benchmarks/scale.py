"""From CSV through `standard` to a saved project, in a process of its own to see its memory."""

import subprocess
import sys

from tests.benchmarks.inputs import simulated, write_files

JOB = """
import sys, time
from pathlib import Path
import metabodesk as md
md.Recipe.preset("standard"), md.read, md.Project  # imports are not part of the time per cell
start = time.perf_counter()
study = md.read(*sys.argv[1:3])
result = md.run(study)
md.save_project(md.Project(study, result.recipe), sys.argv[3])
peak = next(line for line in Path("/proc/self/status").read_text().splitlines() if "VmHWM" in line)
print(time.perf_counter() - start, 1024 * int(peak.split()[1]), study.values.size)
"""


def measure(size, seed, folder):
    """Seconds, nanoseconds a cell, and peak memory in GB and as a multiple of the matrix. Linux."""
    files = write_files(simulated(size, seed), folder)
    command = [sys.executable, "-c", JOB, *files, folder / "scale.mdesk"]
    taken, peak, cells = map(float, subprocess.check_output(command).split())
    return taken, 1e9 * taken / cells, peak / 1e9, peak / (8 * cells)
