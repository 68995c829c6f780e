import subprocess
import sys

FROM_PASSING_THREADS = """
import sys
from concurrent.futures import ThreadPoolExecutor
import metabodesk as md

total = 0
for _ in range(20):
    with ThreadPoolExecutor(1) as thread:
        total += thread.submit(md.read, sys.argv[1]).result().values.sum()
print(total)
"""


def test_tables_can_be_read_from_threads_that_come_and_go(tmp_path):
    rows = [f"S{row},{100.5 + row},2000,{30_000 - row}" for row in range(4)]
    (table := tmp_path / "table.csv").write_text("\n".join(["sample,a,b,c", *rows]))
    told = subprocess.check_output([sys.executable, "-c", FROM_PASSING_THREADS, table])
    assert float(told) == 20 * 4 * 32_100.5
