"""Where a frozen build keeps its compiled loops. launcher.py names this class to Numba.

Numba's own cache is tied to the running program's file, so the two Windows programs would each
throw away the other's. It is also passed over where it cannot be written.
"""

import sys
from pathlib import Path

from numba.core.caching import InTreeCacheLocator

from metabodesk import __version__


class Locator(InTreeCacheLocator):
    @classmethod
    def from_function(cls, function, file):
        return cls(function, file)

    def get_cache_path(self):
        return str(Path(sys._MEIPASS, "kernels"))

    def ensure_cache_path(self):
        Path(self.get_cache_path()).mkdir(exist_ok=True)

    def get_source_stamp(self):
        return __version__
