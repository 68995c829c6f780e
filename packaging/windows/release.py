"""Freezes the Windows programs, builds the installer with NSIS, and takes it through its cycle.

python packaging/windows/release.py                    on Windows
python packaging/windows/release.py wine python.exe    elsewhere, with what starts a Windows Python
"""

import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
VERSION = runpy.run_path(str(ROOT / "metabodesk" / "__init__.py"))["__version__"]
SETUP = Path("dist", f"metabodesk-{VERSION}-setup.exe")


def call(*command: object) -> None:
    if status := subprocess.call([str(word) for word in command], cwd=ROOT):
        sys.exit(status)


if __name__ == "__main__":
    usual = Path(os.environ.get("PROGRAMFILES(X86)", ""), "NSIS")
    if not (makensis := shutil.which("makensis") or shutil.which("makensis", path=usual)):
        sys.exit("Install NSIS 3.08 or newer, which builds the installer.")
    python = sys.argv[1:] or [sys.executable]
    call(*python, "packaging/freeze.py")
    defines = {
        "VERSION": VERSION,
        "SETUP": ROOT / SETUP,
        "BUILT": ROOT / "dist" / "MetaboDesk",
        "ICON": ROOT / "build" / "metabodesk.ico",
    }
    options = (f"-D{name}={value}" for name, value in defines.items())
    call(makensis, "-V2", "-WX", *options, Path("packaging", "windows", "installer.nsi"))
    call(*python, "packaging/windows/try_installer.py", SETUP)
    print(f"Built and tested {SETUP}, {(ROOT / SETUP).stat().st_size / 1e6:.0f} MB")
