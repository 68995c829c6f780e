# PyInstaller's description of the one-folder build. freeze.py runs it.
import sys
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files, copy_metadata

ROOT = Path(SPECPATH).parent
PACKAGE = ROOT / "metabodesk"
ICON = str(ROOT / "build" / "metabodesk.ico")

# Steps, analyses, views and commands are found at run time, so no import names them.
modules = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for path in PACKAGE.rglob("*.py")
    if path.stem != "__main__"
]
# The report states these versions.
versioned = ("numpy", "scipy", "pandas", "scikit-learn", "numba", "polars", "matplotlib")
analysis = Analysis(
    [str(ROOT / "packaging" / "launcher.py")],
    pathex=[str(ROOT)],
    hiddenimports=modules,
    datas=[
        (str(ROOT / "resources"), "metabodesk/resources"),
        (str(ROOT / "docs"), "metabodesk/docs"),
        *(entry for name in versioned for entry in copy_metadata(name)),
        *collect_data_files("pygoslin", includes=["data/goslin/*"]),
    ],
    # As source files, which Numba needs in order to cache its kernels.
    module_collection_mode={"metabodesk": "py"},
    hooksconfig={"matplotlib": {"backends": ["Agg", "svg", "pdf"]}},
    excludes=[
        *("tkinter", "IPython", "pytest", "_pytest", "hypothesis", "mypy", "statsmodels", "rich"),
        *("setuptools", "readline", "pygments", "PySide6.QtNetwork", "PySide6.QtQml", "PySide6.QtQuick"),
    ],
)
archive = PYZ(analysis.pure)


def program(name, console):
    return EXE(
        archive,
        analysis.scripts,
        exclude_binaries=True,
        name=name,
        console=console,
        icon=ICON if sys.platform == "win32" else None,
        upx=False,
    )


# A Windows program either has a console or has none, so there are two.
if sys.platform == "win32":
    programs = [program("MetaboDesk", console=False), program("metabodesk-cli", console=True)]
else:
    programs = [program("metabodesk", console=True)]
COLLECT(*programs, analysis.binaries, analysis.datas, name="MetaboDesk", upx=False)
