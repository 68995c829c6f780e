"""Sets MetaboDesk up in .venv, with only Python and pip, and then does one thing with it.

python packaging/bootstrap.py example    open the window on the example
python packaging/bootstrap.py test       run the tests; further arguments go to pytest
python packaging/bootstrap.py lint       run ruff, mypy and import-linter
python packaging/bootstrap.py wheel      install a wheel and a git URL elsewhere, and run them
"""

import hashlib
import importlib.util
import os
import shutil
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
# What Qt's wheels expect of a Debian or Ubuntu system.
QT_PACKAGES = (
    *("libegl1", "libgl1", "libdbus-1-3", "libfontconfig1", "fonts-dejavu-core"),
    *("libxkbcommon0", "libxkbcommon-x11-0", "libx11-xcb1", "libxcb-cursor0", "libxcb-icccm4"),
    *("libxcb-image0", "libxcb-keysyms1", "libxcb-randr0", "libxcb-render-util0", "libxcb-shape0"),
    *("libxcb-xkb1", "libxcb-sync1", "libxcb-xfixes0", "libglib2.0-0"),
)


def call(*command: object, cwd: Path = ROOT, env: dict[str, str] | None = None) -> None:
    if status := subprocess.call([str(word) for word in command], cwd=cwd, env=env):
        sys.exit(status)


def install_qt_libraries() -> None:
    if not (sys.platform == "linux" and shutil.which("apt-get")):
        return
    query = ["dpkg-query", "-W", "-f", "${db:Status-Abbrev}${Package}\n"]
    listed = subprocess.check_output(query, text=True).splitlines()
    # Newer releases add t64 to some names.
    present = {line[3:].removesuffix("t64") for line in listed if line.startswith("ii")}
    if not (missing := [name for name in QT_PACKAGES if name not in present]):
        return
    install = ["apt-get", "install", "-y", "--no-install-recommends", *missing]
    as_root = [] if os.geteuid() == 0 else ["sudo"]
    if as_root and not shutil.which("sudo"):
        sys.exit(f"Qt needs system libraries. Ask an administrator to run: {' '.join(install)}")
    print("Installing the system libraries that Qt needs:", *missing, flush=True)
    call(*as_root, "apt-get", "update")
    call(*as_root, *install)


def pip(*arguments: object) -> None:
    call(PYTHON, "-m", "pip", *arguments, "--quiet", "--disable-pip-version-check")


def install(extras: str = "") -> None:
    """Does nothing where the same requirements were installed before."""
    if not (ENVIRONMENT / "pyvenv.cfg").exists():
        # Debian ships ensurepip apart from Python; its pip can fill the environment from outside.
        has_ensurepip = importlib.util.find_spec("ensurepip") is not None
        venv.create(ENVIRONMENT, with_pip=has_ensurepip, symlinks=os.name != "nt")
        if not has_ensurepip:
            call(sys.executable, "-m", "pip", "--python", PYTHON, "install", "--quiet", "pip")
    wanted = b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt"))
    stamp, digest = ENVIRONMENT / f"installed{extras}", hashlib.sha256(wanted).hexdigest()
    if not stamp.exists() or stamp.read_text() != digest:
        print(f"Installing MetaboDesk{extras} into {ENVIRONMENT} ...", flush=True)
        pip("install", "--constraint", "constraints.txt", "--editable", f".{extras}")
        stamp.write_text(digest)


def example(arguments: list[str]) -> None:
    install()
    call(PYTHON, "-m", "metabodesk", "--example", *arguments)


def test(arguments: list[str]) -> None:
    install("[test]")
    call(PYTHON, "-m", "pytest", "-q", "-n", "auto", "--maxprocesses=8", *arguments)


def lint(arguments: list[str]) -> None:
    install("[lint]")
    for tool, *options in (
        ["ruff", "check"],
        ["ruff", "format", "--check"],
        ["mypy"],
        ["lint-imports"],
    ):
        call(PYTHON.parent / tool, *options)


def wheel(arguments: list[str]) -> None:
    """Shows that nothing is read from the checkout. The git URL gives the last commit."""
    install()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        pip("wheel", "--no-deps", "--wheel-dir", scratch, ".")
        for number, source in enumerate([*scratch.glob("*.whl"), f"git+{ROOT.as_uri()}"]):
            target = scratch / f"install{number}"
            pip("install", "--no-deps", "--target", target, source)
            env = os.environ | {"PYTHONPATH": str(target), "QT_QPA_PLATFORM": "offscreen"}
            call(PYTHON, "-m", "metabodesk", "--self-test", cwd=scratch, env=env)


if __name__ == "__main__":
    tasks = {task.__name__: task for task in (example, test, lint, wheel)}
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("MetaboDesk needs Python 3.11 or newer.")
    if len(sys.argv) < 2 or sys.argv[1] not in tasks:
        sys.exit(__doc__)
    install_qt_libraries()
    tasks[sys.argv[1]](sys.argv[2:])
