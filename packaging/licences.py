"""Gathers the licence texts of everything that a frozen build carries."""

import re
import shutil
import subprocess
import sys
import sysconfig
import tomllib
from importlib.metadata import Distribution, distribution
from pathlib import Path

from packaging.requirements import Requirement

HERE = Path(__file__).parent
_LICENCE_FILE = re.compile(r"licen[cs]e|copying|copyright|notice", re.IGNORECASE)
_INTRODUCTION = """\
MetaboDesk is built on the software below. Each has its licence texts in the folder of its name.

Qt, PySide6 and Shiboken6 are used unchanged under the GNU Lesser General Public License 3
(LGPL-3.txt, which builds on GPL-3.txt). They are separate files in _internal/PySide6 and
_internal/shiboken6, which you may replace. Their source code is at https://download.qt.io.

"""


def dependencies() -> list[Distribution]:
    """Those in pyproject.toml, and theirs in turn."""
    project = tomllib.loads((HERE.parent / "pyproject.toml").read_text("utf-8"))["project"]
    waiting, found = [(line, {""}) for line in project["dependencies"]], {}
    while waiting:
        line, extras = waiting.pop()
        wanted = Requirement(line)
        if not wanted.marker or any(wanted.marker.evaluate({"extra": name}) for name in extras):
            installed = distribution(wanted.name)
            if found.setdefault(installed.name.lower(), installed) is installed:
                waiting += [(line, {"", *wanted.extras}) for line in installed.requires or []]
    return [found[name] for name in sorted(found)]


def system_packages(built: Path) -> list[str]:
    """Those whose libraries a build on Debian or Ubuntu takes along."""
    if not shutil.which("dpkg-query"):
        return []
    libraries = [path for path in (built / "_internal").glob("lib*.so*") if not path.is_symlink()]
    query = ["dpkg-query", "--search", *(f"*/{path.name}" for path in libraries)]
    owners = subprocess.run(query, capture_output=True, text=True).stdout  # not all have one
    return sorted(set(re.findall(r"^([\w.+-]+):", owners, re.MULTILINE)))


def write_licences(built: Path) -> None:
    folder = built / "licences"
    shutil.copytree(HERE / "licences", folder, dirs_exist_ok=True)
    places = (*map(sysconfig.get_path, ("stdlib", "data")), sys.base_prefix)
    python = (path for place in places for path in Path(place).glob("LICENSE*.txt"))
    (folder / "Python").mkdir(exist_ok=True)
    shutil.copy(next(python), folder / "Python")
    lines = [f"Python {sysconfig.get_python_version()}: PSF-2.0"]
    for package in [*dependencies(), distribution("pyinstaller")]:
        for file in package.files or ():
            if _LICENCE_FILE.search(file.name) and file.suffix not in (".py", ".pyc", ".pyi"):
                target = folder / package.name / "-".join(file.parts[1:][-3:] or file.parts)
                target.parent.mkdir(exist_ok=True)
                shutil.copy(file.locate(), target)
        named = package.metadata.get("License-Expression") or package.metadata.get("License", "")
        terms = named if 0 < len(named) < 80 and "\n" not in named else "see its folder"
        lines.append(f"{package.name} {package.version}: {terms}")
    shutil.copy(HERE.parent / "resources" / "compounds" / "README.md", folder / "compounds.md")
    lines.append("The compound library: CC0 and CC BY 4.0, see compounds.md")
    for name in system_packages(built):
        (folder / name).mkdir(exist_ok=True)
        shutil.copy(Path("/usr/share/doc", name, "copyright"), folder / name)
        lines.append(f"{name}: see its folder")
    (folder / "README.txt").write_text(_INTRODUCTION + "\n".join(lines) + "\n", "utf-8")
