"""What the user chooses for a report: its template, its sections, and who and what it names."""

from __future__ import annotations

import json
from base64 import b64decode, b64encode
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple

from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.wording import suggestion
from metabodesk.io.output import FilePath, write_text
from metabodesk.io.user_files import preset_folder

SECTIONS = {
    "summary": "Summary",
    "results": "Results",
    "quality": "Design and quality",
    "processing": "Processing",
    "exclusions": "Exclusions and edits",
    "methods": "Methods",
    "quality_detail": "Quality in detail",
    "steps_detail": "Steps in detail",
    "provenance": "Provenance",
}


class Template(NamedTuple):
    title: str
    purpose: str
    sections: tuple[str, ...]  # the usual ones


TEMPLATES = {
    "client": Template(
        "Report for the client",
        "Short, with the results first. It leaves out diagnostic plots and advice to the analyst.",
        ("summary", "results", "quality", "exclusions", "methods"),
    ),
    "full": Template(
        "Full QC record",
        "Every check, warning and plot, and what is needed to get the results again.",
        tuple(SECTIONS),
    ),
}
# Each text that the user can give, and its label.
TEXTS = {
    "title": "Title",
    "client": "Client",
    "lab": "Laboratory",
    "analyst": "Analyst",
    "approved_by": "Approved by",
    "instrument_method": "Instrument method",
    "comments": "Comments",
}
# Carried from one project to the next. A method or an approval might not be true of the next.
_LAB_WIDE = ("lab", "analyst", "logo")
_LOGO_PIXELS = 900, 300
_EMBEDDED = "data:image/png;base64,"


@dataclass(frozen=True, kw_only=True)
class ReportDetails:
    template: str = "full"
    sections: Mapping[str, list[str]] = field(default_factory=dict)  # by template, if not the usual
    title: str = ""
    client: str = ""
    lab: str = ""
    analyst: str = ""
    approved_by: str = ""
    instrument_method: str = ""
    comments: str = ""
    logo: str = ""  # a PNG, as a data URL

    @classmethod
    def of(cls, stored: Mapping[str, Any]) -> ReportDetails:
        """A project's details, and the lab's where it has none. A faulty one is passed over."""
        details = cls()
        for name, value in (_lab_details() | dict(stored)).items():
            with suppress(MetaboDeskError):
                if name != "logo" or str(value).startswith(_EMBEDDED) or not value:
                    details = details.given(**{name: value})
        return details

    def given(self, **chosen: Any) -> ReportDetails:
        """With these in place of its own. `sections` may list those of the template in use."""
        for name, value in chosen.items():
            if name not in asdict(self):
                raise MetaboDeskError(f"A report has no '{name}'. {suggestion(name, asdict(self))}")
            if name in (*TEXTS, "template") and not isinstance(value, str):
                raise MetaboDeskError(f"The report's '{name}' must be text.")
        template = _known(chosen.get("template", self.template), TEMPLATES, "template")
        sections = chosen.get("sections", {})
        by_template = sections if isinstance(sections, Mapping) else {template: sections}
        chosen["sections"] = dict(self.sections) | {
            _known(name, TEMPLATES, "template"): _sections(own) for name, own in by_template.items()
        }
        if "logo" in chosen:
            chosen["logo"] = _logo(chosen["logo"]) if chosen["logo"] else ""
        return replace(self, **chosen)

    @property
    def for_client(self) -> bool:
        return self.template == "client"

    @property
    def shown(self) -> tuple[str, ...]:
        """The chosen sections, in the template's order."""
        usual = TEMPLATES[self.template].sections
        order = [name for name in SECTIONS if name != "results"]
        order.insert(order.index("quality" if self.for_client else "methods"), "results")
        return tuple(name for name in order if name in self.sections.get(self.template, usual))

    def stored(self) -> dict[str, Any]:
        """For a project. A lab's detail that was emptied on purpose stays empty there."""
        usual = asdict(ReportDetails())
        kept = {name for name, value in _lab_details().items() if value}
        return {n: value for n, value in asdict(self).items() if value != usual[n] or n in kept}

    def remember_lab(self, since: ReportDetails | None = None) -> None:
        """With `since`, only what was changed: an old project must not bring back its logo."""
        own = {name: getattr(self, name) for name in _LAB_WIDE}
        if changed := {
            n: text for n, text in own.items() if not since or text != getattr(since, n)
        }:
            stored = _read_lab_file() | {_lab_key(name): text for name, text in changed.items()}
            write_text(json.dumps(stored, indent=1), _lab_file())


def logo_png(logo: str) -> bytes:
    return b64decode(logo.removeprefix(_EMBEDDED))


def _known(name: object, among: Iterable[str], noun: str) -> str:
    if not isinstance(name, str) or name not in among:
        raise MetaboDeskError(f"A report has no {noun} '{name}'. {suggestion(str(name), among)}")
    return name


def _sections(names: object) -> list[str]:
    if not isinstance(names, list | tuple | set) or not names:
        raise MetaboDeskError("Give the report a list of one or more sections.")
    return [_known(name, SECTIONS, "section") for name in names]


def _logo(source: FilePath) -> str:
    """From a picture's file, or from a project. A large one is made smaller."""
    from PIL import Image, ImageOps

    is_embedded = str(source).startswith(_EMBEDDED)
    try:
        file = BytesIO(logo_png(str(source))) if is_embedded else source
        with Image.open(file, formats=["PNG", "JPEG", "BMP", "GIF", "TIFF"]) as opened:
            picture = ImageOps.exif_transpose(opened).convert("RGBA")
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        name = "The logo" if is_embedded else source
        raise MetaboDeskError(
            f"{name}: cannot be read as a picture. Choose a PNG or JPEG file for the logo."
        ) from error
    if is_embedded:
        return str(source)
    picture.thumbnail(_LOGO_PIXELS)
    picture.save(png := BytesIO(), "png")
    return _EMBEDDED + b64encode(png.getvalue()).decode()


def _lab_file() -> Path:
    return preset_folder() / "report.json"


def _lab_key(name: str) -> str:
    """A facility may share the file, so each user has an analyst of their own."""
    return f"analyst of {Path.home().name}" if name == "analyst" else name


def _read_lab_file() -> dict[str, Any]:
    with suppress(OSError, ValueError, TypeError):
        return dict(json.loads(_lab_file().read_text("utf-8")))
    return {}


def _lab_details() -> dict[str, Any]:
    stored = _read_lab_file()
    return {name: stored[_lab_key(name)] for name in _LAB_WIDE if _lab_key(name) in stored}
