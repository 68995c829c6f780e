"""Builds dist/MetaboDesk, tests it from another folder, and packs it: `python packaging/freeze.py`.

For Windows, windows/release.py runs this and then builds the installer.
"""

import os
import platform
import runpy
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from licences import write_licences
from PIL import ImageQt
from PySide6.QtGui import QImage

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent
BUILT = ROOT / "dist" / "MetaboDesk"
ICON = ROOT / "resources" / "icons" / "metabodesk.svg"
VERSION = runpy.run_path(str(ROOT / "metabodesk" / "__init__.py"))["__version__"]
WINDOWS = sys.platform == "win32"
WINDOW, COMMAND_LINE = ("MetaboDesk.exe", "metabodesk-cli.exe") if WINDOWS else ["metabodesk"] * 2


def build() -> None:
    (ROOT / "build").mkdir(exist_ok=True)
    ImageQt.fromqimage(QImage(str(ICON))).save(ROOT / "build" / "metabodesk.ico")
    spec = str(HERE / "metabodesk.spec")
    subprocess.run([sys.executable, "-m", "PyInstaller", "--noconfirm", spec], cwd=ROOT, check=True)
    write_licences(BUILT)
    if sys.platform == "linux":
        shutil.copytree(HERE / "linux", BUILT, dirs_exist_ok=True)
        shutil.copy(ICON, BUILT)


def pack() -> Path:
    """Zip has no links or permissions, which Linux and macOS need."""
    name = f"MetaboDesk-{VERSION}-{platform.system()}-{platform.machine()}".lower()
    kind = "zip" if WINDOWS else "gztar"
    return Path(shutil.make_archive(str(BUILT.with_name(name)), kind, BUILT.parent, BUILT.name))


def self_test(program: Path) -> None:
    """Without this Python, whose folders could supply a library that the build lacks."""
    clean = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    if WINDOWS:
        clean["PATH"] = str(Path(os.environ["SYSTEMROOT"], "System32"))
    subprocess.run([program, "--self-test"], cwd=program.parent.parent, env=clean, check=True)


def kernels(built: Path) -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in (built / "_internal" / "kernels").iterdir()}


def test(archive: Path) -> None:
    """What a user would unpack, in a folder of its own."""
    with TemporaryDirectory(suffix=" Lab-PC ü", ignore_cleanup_errors=True) as folder:
        shutil.unpack_archive(archive, folder)
        self_test(Path(folder, BUILT.name, WINDOW))
        if kernels(Path(folder, BUILT.name)) != kernels(BUILT):
            sys.exit("The program compiled again what it should have found ready-made.")


if __name__ == "__main__":
    build()
    self_test(BUILT / COMMAND_LINE)  # this also compiles the loops, which the build then carries
    test(archive := pack())
    print(f"Built and tested {archive}, {archive.stat().st_size / 1e6:.0f} MB")
