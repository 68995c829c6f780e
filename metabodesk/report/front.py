"""What the user adds to a report: the logo, the names, comments and the sign-off."""

from collections.abc import Iterator
from io import BytesIO

from metabodesk import __version__
from metabodesk.io.project.log import now
from metabodesk.report.details import TEXTS, ReportDetails, logo_png
from metabodesk.report.document import Block, Heading, Masthead, Paragraph, SignOff

_LOGO_ROOM = 50.0, 18.0  # millimetres


def masthead(details: ReportDetails, title: str) -> Masthead:
    kind = "Report" if details.for_client else "Full QC record"
    byline = f"{kind} of {now()[:10]}, made with MetaboDesk {__version__}"
    names = _filled(details, "client", "lab", "analyst")
    if not details.logo:
        return Masthead(title, byline, names)
    from PIL import Image

    width, height = Image.open(BytesIO(png := logo_png(details.logo))).size
    scale = min(_LOGO_ROOM[0] / width, _LOGO_ROOM[1] / height)
    return Masthead(title, byline, names, png, (scale * width, scale * height))


def typed_text(heading: Heading, text: str) -> Iterator[Block]:
    """Each line is a paragraph."""
    if lines := [line.strip() for line in text.splitlines() if line.strip()]:
        yield heading
        yield from map(Paragraph, lines)


def sign_off(details: ReportDetails) -> Iterator[Block]:
    """The signatures and their dates are left to the people."""
    if details.approved_by.strip():
        yield Heading("Sign-off")
        yield SignOff(_filled(details, "analyst", "approved_by"))


def _filled(details: ReportDetails, *names: str) -> tuple[tuple[str, str], ...]:
    return tuple((TEXTS[name], text) for name in names if (text := getattr(details, name).strip()))
