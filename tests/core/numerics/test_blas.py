import subprocess
import sys

LATE_IMPORT = """
from threadpoolctl import threadpool_info
from metabodesk.core.numerics.parallel.blas import one_blas_thread
with one_blas_thread():
    import scipy.linalg
    print(*(found["num_threads"] for found in threadpool_info() if found["user_api"] == "blas"))
"""


def test_a_method_that_imports_scipys_linear_algebra_still_has_one_thread(monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "2")
    printed = subprocess.check_output([sys.executable, "-c", LATE_IMPORT], text=True)
    assert set(printed.split()) <= {"1"}  # Apple's Accelerate is not listed
