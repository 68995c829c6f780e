"""Sets a report as one HTML file that needs nothing else."""

from base64 import b64encode
from functools import cache
from hashlib import sha256

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from metabodesk.charts.palette import ROLES
from metabodesk.core.resources import RESOURCES
from metabodesk.report.document import Block, Heading, Report


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=FileSystemLoader(RESOURCES / "report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["base64"] = lambda content: b64encode(content).decode()
    templates.filters["kind"] = lambda block: type(block).__name__
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    templates.globals["colour"] = {role: light for role, (light, _) in ROLES.items()}
    return templates


def report_html(report: Report) -> str:
    contents = [b.text for b in report.blocks if isinstance(b, Heading) and b.level == 2]
    script = (RESOURCES / "report" / "page.js").read_text("utf-8")
    checksum = b64encode(sha256(script.encode()).digest()).decode()  # no other script may run
    page = _templates().get_template("page.html")
    return page.render(report=report, contents=contents, script=script, checksum=checksum)


def block_html(block: Block, pixels_per_mm: float) -> str:
    """One block with its styles, in the part of HTML that Qt's rich text can set."""
    return _templates().get_template("print.html").render(block=block, scale=pixels_per_mm)
