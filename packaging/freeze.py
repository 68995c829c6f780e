"""Builds dist/MetaboDesk, tests it from another folder, and packs it: `python packaging/freeze.py`.

On Windows it also builds the installer, if Inno Setup is there.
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


def test(archive: Path) -> None:
    """What a user would unpack, in a folder of its own and without this Python."""
    clean = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    with TemporaryDirectory(suffix=" Lab-PC ü", ignore_cleanup_errors=True) as folder:
        shutil.unpack_archive(archive, folder)
        for name in ("metabodesk-cli.exe", "MetaboDesk.exe") if WINDOWS else ("metabodesk",):
            program = Path(folder, BUILT.name, name)
            subprocess.run([program, "--self-test"], cwd=folder, env=clean, check=True)


def build_installer() -> None:
    usual = Path(os.environ["PROGRAMFILES(X86)"], "Inno Setup 6")
    if compiler := shutil.which("iscc") or shutil.which("iscc", path=usual):
        script = HERE / "windows" / "installer.iss"
        subprocess.run([compiler, f"/DVersion={VERSION}", script], check=True)
    else:
        print("Inno Setup 6 was not found, so there is no installer.")


if __name__ == "__main__":
    build()
    test(archive := pack())
    if WINDOWS:
        build_installer()
    print(f"Built and tested {archive}")
