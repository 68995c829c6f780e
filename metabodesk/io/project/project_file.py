"""The `.mdesk` file: a zip of JSON, TOML and arrays. docs/project-format.md describes it."""

import json
import math
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path
from tokenize import TokenError
from typing import IO, Any
from uuid import uuid4
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

import numpy as np
import pandas as pd
from numpy.lib import format as npy
from numpy.typing import NDArray

from metabodesk import __version__
from metabodesk.core.engine.memory import require_memory
from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.progress import UNWATCHED, Progress
from metabodesk.core.recipe.recipe import Recipe
from metabodesk.core.study.assay import Assay, Source
from metabodesk.core.study.scale import Scale
from metabodesk.core.study.study import Study
from metabodesk.io.output import FilePath, input_paths, long_path, replacing
from metabodesk.io.project.log import LogEntry, now
from metabodesk.io.project.migrations import FORMAT, migrated

SUFFIX = ".mdesk"
_MANIFEST = "project.json"
_CHUNK = 1 << 22  # bytes
_HARMLESS_BYTES = 4 << 20
_MOST_PACKING = 200
_COLUMN_TYPES = {"number": "float64", "integer": "int64", "flag": "bool", "text": "str"}
_DAMAGE = (
    *(BadZipFile, zlib.error, EOFError, LookupError, TypeError, ValueError, RuntimeError),
    *(SyntaxError, TokenError),  # NumPy parses an array's header as Python
)


class ChangedElsewhere(MetaboDeskError):
    """Someone else has saved the file since it was read."""


@dataclass(frozen=True, eq=False)
class Project:
    """What a `.mdesk` file holds.

    study, recipe: The data as imported, and every change to it.
    log: The dated exclusions, edits and data updates.
    look, layout: The colours (the fields of a `Look`) and the window's panels, as JSON values.
    revision: Of the file that it was read from. Every save makes a new one.
    report: The report's title, client and so on, as keywords of `write_report`.
    figures: The settings of each kept figure, as JSON values.

    >>> project = md.Project(md.read("table.csv", "samples.csv"), md.Recipe.preset("standard"))
    >>> result = md.run(project.study, project.recipe)
    """

    study: Study
    recipe: Recipe
    log: tuple[LogEntry, ...] = ()
    look: dict[str, Any] = field(default_factory=dict)
    layout: dict[str, Any] = field(default_factory=dict)
    revision: str = ""  # of the file that it was read from; every save makes a new one
    report: dict[str, Any] = field(default_factory=dict, kw_only=True)
    figures: tuple[dict[str, Any], ...] = field(default=(), kw_only=True)


def is_project(path: FilePath) -> bool:
    return Path(path).suffix.lower() == SUFFIX


def save_project(
    project: Project, path: FilePath, *, over: str | None = None, progress: Progress = UNWATCHED
) -> str:
    """Write a project file, and return its new revision.

    project, path: The Project, and the `.mdesk` file to write.
    over: A revision. If the file has another, someone has saved it since, and it is not replaced.
    progress: A `metabodesk.core.progress.Progress`, to follow or cancel the work.

    >>> revision = md.save_project(md.Project(md.read("table.csv"), md.Recipe()), "pilot.mdesk")
    """
    study, revision = project.study, uuid4().hex
    manifest = {
        "format": FORMAT,
        "program": f"MetaboDesk {__version__}",
        "saved": now(),
        "revision": revision,
        "scale": asdict(study.scale),
        "sources": [asdict(source) for source in study.sources],
        "notices": study.notices,
        "not_acquired": study.not_acquired,
        "excluded": study.samples.index[study.excluded].tolist(),
        "measures": list(study.measures),
        "assays": [
            {
                "name": name,
                "sources": [asdict(source) for source in assay.sources],
                "notices": assay.notices,
                "not_acquired": assay.not_acquired,
            }
            for name, assay in study.assays.items()
        ],
        "report": project.report,
        "log": [vars(entry) for entry in project.log],
        "look": project.look,
        "layout": project.layout,
        "figures": project.figures,
    }
    check = partial(_check_unchanged, path, over)
    check()
    inputs = [source for source in input_paths(study) if not is_project(source)]
    with (
        replacing(path, inputs, check) as file,
        ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        archive.writestr(_MANIFEST, json.dumps(manifest, indent=1))
        archive.writestr("recipe.toml", project.recipe.to_toml())
        for name, table in _tables(study).items():
            with archive.open(f"{name}.json", "w") as member:
                member.writelines(piece.encode() for piece in _table_json(table))
        # Measured values hardly compress, and trying would take twenty times as long.
        matrices = {"values": study.values, "before_scaling": study.before_scaling}
        matrices |= {f"measure_{n}": study.measure(n).to_numpy() for n in study.measures}
        for name, matrix in matrices.items():
            if matrix is not None:
                # Raw files give measures of only a few features.
                is_sparse = name.startswith("measure_") and np.isnan(matrix).mean() > 0.5
                entry = f"{name}.npy" if is_sparse else ZipInfo(f"{name}.npy")
                with archive.open(entry, "w", force_zip64=True) as member:
                    _write_matrix(member, matrix, progress.doing("Saving"))
        with archive.open("origin.npy", "w", force_zip64=True) as member:
            _write_matrix(member, study.origin, progress.doing("Saving").at(1.0))
    return revision


def load_project(path: FilePath, progress: Progress = UNWATCHED) -> Project:
    """Read a project file, and return a Project.

    path: The `.mdesk` file.
    progress: A `metabodesk.core.progress.Progress`, to follow or cancel the work.

    >>> revision = md.save_project(md.Project(md.read("table.csv"), md.Recipe()), "pilot.mdesk")
    >>> md.load_project("pilot.mdesk").study
    <Study of 52 injections x 24 features>
    """
    with _opened(path) as (archive, manifest):
        require_memory(_unpacked(archive), Path(path).name, "use a computer with more memory")
        samples = _read_table(archive, "samples", "sample", "type")
        features = _read_table(archive, "features", "feature", "label")
        progress = progress.doing("Opening")
        matrix = partial(_read_matrix, archive, (len(samples), len(features)), progress)
        is_scaled = "before_scaling.npy" in archive.namelist()
        study = Study(
            values=matrix("values", "<f8"),
            samples=samples,
            features=features,
            origin=matrix("origin", "u1"),
            excluded=samples.index.isin(manifest["excluded"]),
            scale=Scale(**manifest["scale"]),
            before_scaling=matrix("before_scaling", "<f8") if is_scaled else None,
            measures={
                name: pd.DataFrame(matrix(f"measure_{name}", "<f8"), samples.index, features.index)
                for name in manifest["measures"]
            },
            notices=tuple(manifest["notices"]),
            sources=tuple(Source(**source) for source in manifest["sources"]),
            not_acquired=tuple(manifest["not_acquired"]),
            awaited=_read_awaited(archive),
            assays={
                assay["name"]: _read_assay(archive, assay, _assay_folder(place))
                for place, assay in enumerate(manifest["assays"])
            },
        )
        try:
            recipe = Recipe.from_toml(_read(archive, "recipe.toml").decode())
        except MetaboDeskError as error:
            raise MetaboDeskError(
                f"{path}: was saved by {manifest['program']}, and this version ({__version__}) "
                f"cannot read its recipe. Open it with that version or a newer one. {error}"
            ) from error
        log = tuple(LogEntry(**entry) for entry in manifest["log"])
        look, layout = dict(manifest["look"]), dict(manifest["layout"])
        report = dict(manifest.get("report", {}))
        revision, figures = manifest["revision"], tuple(map(dict, manifest.get("figures", ())))
        return Project(study, recipe, log, look, layout, revision, report=report, figures=figures)


def read_manifest(path: FilePath) -> dict[str, Any]:
    """All of `project.json`, without loading the data."""
    with _opened(path) as (_, manifest):
        return manifest


@contextmanager
def _opened(path: FilePath) -> Iterator[tuple[ZipFile, dict[str, Any]]]:
    try:
        file = long_path(path).open("rb")
    except OSError as error:
        raise MetaboDeskError(f"{path}: cannot be read ({error.strerror}).") from error
    try:
        with file, ZipFile(file) as archive:
            _check_packing(path, archive, file.seek(0, 2))
            manifest = json.loads(_read(archive, _MANIFEST))
            if manifest["format"] > FORMAT:
                raise MetaboDeskError(
                    f"{path}: was saved by {manifest.get('program', 'a newer MetaboDesk')} in "
                    f"format {manifest['format']}, and this version ({__version__}) reads format "
                    f"{FORMAT}. Open it with a newer version."
                )
            yield archive, migrated(manifest)
    except (*_DAMAGE, OSError) as error:
        raise MetaboDeskError(
            f"{path}: is damaged, or is not a MetaboDesk project. "
            "Copy it again from where it came from, or open a backup."
        ) from error


def _unpacked(archive: ZipFile) -> int:
    return sum(member.file_size for member in archive.infolist())


def _check_packing(path: FilePath, archive: ZipFile, size: int) -> None:
    """Of the whole file: `origin` alone may shrink far more, but the values beside it do not."""
    if _unpacked(archive) > max(_HARMLESS_BYTES, _MOST_PACKING * size):
        raise MetaboDeskError(
            f"{path}: unpacks to over {_MOST_PACKING} times its size, which no real project does. "
            "Copy it again from where it came from, or open a backup."
        )
    # Other methods are unpacked whole, however little is asked for.
    if {member.compress_type for member in archive.infolist()} - {ZIP_STORED, ZIP_DEFLATED}:
        raise BadZipFile


def _read(archive: ZipFile, name: str) -> bytes:
    """In chunks, since `ZipFile.read` unpacks all there is before it looks at the stated size."""
    with archive.open(name) as member:
        return b"".join(iter(partial(member.read, _CHUNK), b""))


def _check_unchanged(path: FilePath, revision: str | None) -> None:
    if revision is None or not long_path(path).exists():
        return
    try:
        unchanged = read_manifest(path).get("revision") == revision
    except MetaboDeskError:
        unchanged = False
    if not unchanged:
        raise ChangedElsewhere(
            f"{path}: was changed by another window or program after you opened it. "
            "Save under another name to keep both."
        )


def _table_json(table: pd.DataFrame) -> Iterator[str]:
    """A column at a time, since `json` holds the interpreter's lock for the whole of a call."""
    yield f'{{"ids": {json.dumps(table.index.tolist())},\n"columns": ['
    for place, (name, column) in enumerate(table.items()):
        kinds = (kind for kind, dtype in _COLUMN_TYPES.items() if column.dtype == dtype)
        cells = np.where(column.isna(), np.array(None), column.to_numpy(object)).tolist()
        cells = [str(c) if isinstance(c, float) and math.isinf(c) else c for c in cells]
        entry = {"name": name, "type": next(kinds, "text"), "values": cells}
        yield ("," if place else "") + "\n" + json.dumps(entry, default=str)
    yield "]}\n"


def _assay_folder(place: int) -> str:
    return f"assays/{place + 1}/"


def _tables(study: Study) -> dict[str, pd.DataFrame]:
    tables = {
        "samples": study.samples,
        "features": study.features,
        "awaited_samples": study.awaited,
    }
    for place, assay in enumerate(study.assays.values()):
        own = {"injections": assay.injections, "awaited_samples": assay.awaited}
        tables |= {_assay_folder(place) + name: table for name, table in own.items()}
    return {name: table for name, table in tables.items() if table is not None}


def _read_assay(archive: ZipFile, entry: dict[str, Any], folder: str) -> Assay:
    return Assay(
        injections=_read_table(archive, f"{folder}injections", "sample"),
        notices=tuple(entry["notices"]),
        sources=tuple(Source(**source) for source in entry["sources"]),
        not_acquired=tuple(entry["not_acquired"]),
        awaited=_read_awaited(archive, folder),
    )


def _read_awaited(archive: ZipFile, folder: str = "") -> pd.DataFrame | None:
    name = f"{folder}awaited_samples"
    return (
        _read_table(archive, name, "sample", "type")
        if f"{name}.json" in archive.namelist()
        else None
    )


def _read_table(archive: ZipFile, name: str, noun: str, *needed: str) -> pd.DataFrame:
    stored = json.loads(_read(archive, f"{name}.json"))
    ids = pd.Index(stored["ids"], name=noun, dtype="str")
    columns = {
        column["name"]: pd.Series(column["values"], ids, _COLUMN_TYPES[column["type"]])
        for column in stored["columns"]
    }
    if not columns.keys() >= set(needed) or ids.has_duplicates:
        raise ValueError(noun)
    return pd.DataFrame(columns, ids)


def _write_matrix(file: IO[bytes], matrix: NDArray[Any], progress: Progress) -> None:
    matrix = np.ascontiguousarray(matrix)
    npy.write_array_header_1_0(file, npy.header_data_from_array_1_0(matrix))
    content = matrix.reshape(-1).view(np.uint8)
    for start in range(0, len(content), _CHUNK):
        progress(start / len(content))
        file.write(content[start : start + _CHUNK].data)


def _read_matrix(
    archive: ZipFile, shape: tuple[int, int], progress: Progress, name: str, dtype: str
) -> NDArray[Any]:
    """Reads to the member's end, which is where the zip's checksum is verified."""
    with archive.open(f"{name}.npy") as file:
        npy.read_magic(file)
        if npy.read_array_header_1_0(file) != (shape, False, np.dtype(dtype)):
            raise ValueError(name)
        if math.prod(shape) * np.dtype(dtype).itemsize > archive.getinfo(f"{name}.npy").file_size:
            raise ValueError(name)
        matrix = np.empty(shape, dtype)
        content = matrix.reshape(-1).view(np.uint8).data
        for start in range(0, len(content), _CHUNK):
            progress(start / len(content))
            part = content[start : start + _CHUNK]
            part[:] = file.read(len(part))
        if file.read(1):
            raise ValueError(name)
    return matrix
