# PyInstaller's description of the one-folder build. freeze.py runs it.
import re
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
    pathex=[str(ROOT), SPECPATH],
    hiddenimports=[*modules, "shipped_kernels"],
    datas=[
        (str(ROOT / "resources"), "metabodesk/resources"),
        (str(ROOT / "docs"), "metabodesk/docs"),
        *(entry for name in versioned for entry in copy_metadata(name)),
        *collect_data_files("pygoslin", includes=["data/goslin/*"]),
    ],
    hooksconfig={"matplotlib": {"backends": ["Agg", "svg", "pdf"]}},
    excludes=[
        *("tkinter", "IPython", "pytest", "_pytest", "hypothesis", "mypy", "statsmodels", "rich"),
        *("setuptools", "readline", "pygments", "PySide6.QtNetwork", "PySide6.QtQml", "PySide6.QtQuick"),
        "_polars_runtime_32",  # Polars prefers its other build, which needs no AVX2
        *("PIL._avif", "PIL._webp", "PIL._imagingcms", "PIL._imagingtk", "PySide6.QtTest", "_ssl"),
        *("pydoc_data", "scipy.io._fast_matrix_market._fmm_core"),
    ],
)
# What PyInstaller's hooks take along in case it is needed.
UNUSED = re.compile(
    r"opengl32sw|qdirect2d|qminimal|qmodernwindowsstyle|qtuiotouch|Qt6?Network"
    r"|PySide6/(Qt/)?translations/|pyqtgraph/icons/peegee/"
    r"|imageformats/(lib)?q(icns|pdf|tga|wbmp|webp)|tbbpool"
    r"|mpl-data/(images|sample_data|fonts/(afm|pdfcorefonts))/|DejaVu(SansMono|Serif)"
    r"|sklearn/datasets/(data|descr|images|tests)/|^sklearn/.*\.(build|cpp|c|h|lib|pxd|pxi|pyx|tp)$"
    r"|^(ucrtbase|api-ms-win-.*)\.dll"  # Windows 10 uses its own
)
binaries, datas = (
    [entry for entry in entries if not UNUSED.search(Path(entry[0]).as_posix())]
    for entries in (analysis.binaries, analysis.datas)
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
COLLECT(*programs, binaries, datas, name="MetaboDesk", upx=False)
