"""Where the frozen programs start."""

import os
import sys
from multiprocessing import freeze_support

freeze_support()
for name in ("stdout", "stderr"):
    if getattr(sys, name) is None:  # a Windows program without a console
        setattr(sys, name, open(os.devnull, "w", encoding="utf-8"))  # noqa: PTH123, SIM115
# The loops were compiled with the build, for any processor.
os.environ.update(NUMBA_CPU_NAME="generic", NUMBA_CACHE_LOCATOR_CLASSES="shipped_kernels.Locator")

from metabodesk.cli import main  # noqa: E402

sys.exit(main())
