"""Sets MetaboDesk up in .venv, with only Python and pip, and then does one thing with it.

python packaging/bootstrap.py example    open the window on the example
python packaging/bootstrap.py test       run the tests; further arguments go to pytest
python packaging/bootstrap.py kernel     run the numerical tests again, on another BLAS kernel
python packaging/bootstrap.py lint       run ruff, mypy and import-linter
python packaging/bootstrap.py wheel      check the sdist and the wheel; run the wheel and a git URL
python packaging/bootstrap.py lowest     run the self-test on the oldest dependencies allowed;
                                         with further arguments, also pytest
"""

import hashlib
import importlib.util
import os
import platform
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import venv
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
ENVIRONMENT = ROOT / ".venv"
INTERPRETER = "Scripts/python.exe" if os.name == "nt" else "bin/python"
PYTHON = ENVIRONMENT / INTERPRETER
PYTEST = ("-m", "pytest", "-q", "-n", "auto", "--maxprocesses=8")
AVX512_KERNELS = {"SkylakeX", "Cooperlake", "SapphireRapids"}
PRINT_KERNELS = """
import numpy, scipy.linalg, threadpoolctl
for library in threadpoolctl.threadpool_info():
    if library["internal_api"] == "openblas":
        print(library["architecture"])
"""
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


def pip(*arguments: object, python: Path = PYTHON) -> None:
    call(python, "-m", "pip", *arguments, "--quiet", "--disable-pip-version-check")


def pyproject() -> dict:
    import tomllib  # here, so that an older Python gets as far as being told

    return tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))


def create_environment(folder: Path) -> Path:
    """Returns its Python."""
    # Debian ships ensurepip apart from Python; its pip can fill the environment from outside.
    has_ensurepip, python = importlib.util.find_spec("ensurepip") is not None, folder / INTERPRETER
    venv.create(folder, with_pip=has_ensurepip, symlinks=os.name != "nt")
    if not has_ensurepip:
        call(sys.executable, "-m", "pip", "--python", python, "install", "--quiet", "pip")
    return python


def install(extras: str = "") -> None:
    """Does nothing where the same requirements were installed before."""
    if not (ENVIRONMENT / "pyvenv.cfg").exists():
        create_environment(ENVIRONMENT)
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
    call(PYTHON, *PYTEST, *arguments)


def blas_kernels(env: dict[str, str]) -> set[str]:
    """Those that NumPy and SciPy really use, each through its own copy of OpenBLAS."""
    return set(subprocess.check_output([PYTHON, "-c", PRINT_KERNELS], env=env, text=True).split())


def older_kernel(usual: set[str], machine: str) -> str | None:
    """OpenBLAS takes any kernel that it is told to, and crashes if the CPU is too old for it."""
    if machine.lower() in ("x86_64", "amd64"):
        if usual <= AVX512_KERNELS:
            return "Haswell"
        if usual <= {"Haswell", "Zen", "Sandybridge"}:
            return "Nehalem"
    elif machine.lower() in ("aarch64", "arm64") and usual != {"armv8"}:
        return "armv8"
    return None


def kernel(arguments: list[str]) -> None:
    """Each kernel adds up in its own order, so a test that leans on rounding fails on one."""
    install("[test]")
    if not (usual := blas_kernels(dict(os.environ))):
        print("Skipped: NumPy does not use OpenBLAS here, so its kernel cannot be chosen.")
        return
    names = " and ".join(sorted(usual))
    if not (other := older_kernel(usual, platform.machine())):
        print(f"Skipped: no kernel other than {names} is known to run on this CPU.")
        return
    env = os.environ | {"OPENBLAS_CORETYPE": other}
    if blas_kernels(env) & usual:
        sys.exit(f"OpenBLAS was told to use {other}, but still uses {names}.")
    print(f"Testing on the BLAS kernel {other} instead of {names}.", flush=True)
    call(PYTHON, *PYTEST, *(arguments or ["tests/core"]), env=env)


def lint(arguments: list[str]) -> None:
    install("[lint]")
    for tool, *options in (
        ["ruff", "check"],
        ["ruff", "format", "--check"],
        ["mypy"],
        ["lint-imports"],
    ):
        call(PYTHON.parent / tool, *options)


def self_test(python: Path, folder: Path, **variables: str) -> None:
    env = os.environ | {"QT_QPA_PLATFORM": "offscreen"} | variables
    call(python, "-m", "metabodesk", "--self-test", cwd=folder, env=env)


def check_files(archive: Path, found: set[str], wanted: set[str]) -> None:
    """The backend packs whatever git does not ignore, whether it is tracked or not."""
    faults = [f"  not tracked by git, or out of place: {name}" for name in sorted(found - wanted)]
    faults += [f"  missing: {name}" for name in sorted(wanted - found)]
    if faults:
        sys.exit("\n".join([f"{archive.name} holds the wrong files.", *faults]))


def check_contents(sdist: Path, built: Path) -> None:
    listed = subprocess.check_output(["git", "ls-files", "-z"], cwd=ROOT, encoding="utf-8")
    tracked = {name for name in listed.split("\0") if (ROOT / name).is_file()}
    with tarfile.open(sdist) as archive:
        found = {member.name.partition("/")[2] for member in archive if member.isfile()}
    check_files(sdist, found, tracked | {"PKG-INFO"})
    with zipfile.ZipFile(built) as archive:
        found = {name for name in archive.namelist() if ".dist-info/" not in name}
    code = {name for name in tracked if name.startswith("metabodesk/")}
    data = {f"metabodesk/{name}" for name in tracked if name.startswith(("resources/", "docs/"))}
    check_files(built, found, code | data)


def wheel(arguments: list[str]) -> None:
    """Shows that nothing is read from the checkout. The git URL gives the last commit."""
    install()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        backend, direct = scratch / "backend", scratch / "direct"
        pip("install", "--target", backend, *pyproject()["build-system"]["requires"])
        env = os.environ | {"PYTHONPATH": str(backend)}
        call(PYTHON, "-m", "hatchling", "build", "--directory", direct, env=env)
        (sdist,), (built,) = direct.glob("*.tar.gz"), direct.glob("*.whl")
        check_contents(sdist, built)
        pip("wheel", "--no-deps", "--no-cache-dir", "--wheel-dir", scratch, sdist)
        if (scratch / built.name).read_bytes() != built.read_bytes():
            sys.exit("The sdist builds another wheel than the checkout does.")
        for number, source in enumerate([built, f"git+{ROOT.as_uri()}"]):
            target = scratch / f"install{number}"
            pip("install", "--no-deps", "--target", target, source)
            self_test(PYTHON, scratch, PYTHONPATH=str(target))


def lowest_version(requirement: str) -> str:
    """`name>=1.2,<2` becomes `name==1.2`."""
    specifiers, *marker = requirement.partition(";")
    if not (found := re.match(r"([^<>=!~]+).*>=\s*([^,\s]+)", specifiers)):
        sys.exit(f"Give {requirement} a lower bound (>=) in pyproject.toml.")
    return "".join([f"{found[1]}=={found[2]}", *marker])


def lowest(arguments: list[str]) -> None:
    """Indirect dependencies come at their newest, as they would for a user."""
    pins = [lowest_version(requirement) for requirement in pyproject()["project"]["dependencies"]]
    print("Installing", *pins, flush=True)
    with tempfile.TemporaryDirectory() as name:
        python = create_environment(Path(name, "lowest"))
        project = ".[test]" if arguments else "."
        pip("install", "--only-binary=:all:", "--no-compile", *pins, project, python=python)
        self_test(python, Path(name))
        if arguments:
            call(python, *PYTEST, *arguments)


if __name__ == "__main__":
    tasks = {task.__name__: task for task in (example, test, kernel, lint, wheel, lowest)}
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("MetaboDesk needs Python 3.11 or newer.")
    if len(sys.argv) < 2 or sys.argv[1] not in tasks:
        sys.exit(__doc__)
    install_qt_libraries()
    tasks[sys.argv[1]](sys.argv[2:])
