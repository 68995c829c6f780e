"""A panel as a figure: the dialog for its size, with a preview."""

import json
from dataclasses import asdict, dataclass

from PySide6.QtGui import QImage, QPixmap
from PySide6.QtWidgets import QApplication

from metabodesk.charts.chart import Chart
from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.recipe.parameters import Settings, param
from metabodesk.gui.panels.panel import Panel
from metabodesk.gui.shell.file_dialogs import ask_where
from metabodesk.gui.shell.session import session
from metabodesk.gui.shell.window import Window
from metabodesk.gui.state.preferences import settings
from metabodesk.gui.state.worker import Lane
from metabodesk.gui.widgets.basic import Dialog, Picker, button, column, holder, label, row
from metabodesk.gui.widgets.form import Form
from metabodesk.io.output import replacing

_KINDS = {".png": "PNG picture", ".svg": "SVG drawing", ".pdf": "PDF drawing"}
_PREVIEW = (520, 380)  # pixels


@dataclass(frozen=True, kw_only=True)
class FigureSize(Settings):
    width: float = param(
        120.0,
        "Width",
        "A journal's column is about 89 mm, two 183 mm.",
        low=40,
        high=600,
        unit="mm",
    )
    height: float = param(90.0, "Height", "Text is 7 to 8 points.", low=30, high=600, unit="mm")
    dpi: int = param(300, "Resolution", "For PNG and heat maps.", low=72, high=1200, unit="dpi")
    caption: bool = param(False, "With its caption", "Write the panel's caption above the plot.")

    def draw(self, chart: Chart, format: str, dpi: int = 0) -> bytes:
        from metabodesk.report.figure import render

        return render(chart, (self.width, self.height), format, dpi or self.dpi, self.caption)


def _last_size() -> FigureSize:
    return FigureSize(**json.loads(str(settings().value("figure", "{}"))))


def _chart(panel: Panel | None) -> Chart | None:
    """None for a panel of sentences, or one that is out of date."""
    return panel.chart if panel and panel.veil.isHidden() else None


def copy_figure(window: Window, chart: Chart | None = None) -> None:
    if (chart := chart or _chart(window.panel)) is None:
        raise MetaboDeskError("This panel shows no up-to-date plot.")
    size = _last_size()

    def copied(image: QImage) -> None:
        QApplication.clipboard().setImage(image)
        window.tell("The figure is on the clipboard.", "good")

    window.worker.submit(
        "copy figure", lambda _: QImage.fromData(size.draw(chart, "png")), copied, lane=Lane.SAVE
    )


def export_figure(window: Window) -> None:
    visible = (panel for panel in window.workbench.panels if panel.isVisible())
    charts = {panel.view: chart for panel in visible if (chart := _chart(panel))}
    if not charts:
        raise MetaboDeskError("No panel shows an up-to-date plot.")
    picker, form, preview = Picker(), Form(_last_size()), label("Drawing…", "muted", centred=True)
    picker.offer({view: view.title for view in charts}, window.panel and window.panel.view)
    preview.setFixedSize(*_PREVIEW)

    def show() -> None:
        size, chart, ratio = form.settings, charts[picker.value], window.devicePixelRatio()
        assert isinstance(size, FigureSize)
        settings().setValue("figure", json.dumps(asdict(size)))
        dpi = int(25.4 * ratio * min(_PREVIEW[0] / size.width, _PREVIEW[1] / size.height))

        def drawn(image: QImage) -> None:
            image.setDevicePixelRatio(ratio)
            preview.setPixmap(QPixmap.fromImage(image))

        window.worker.submit(
            preview, lambda _: QImage.fromData(size.draw(chart, "png", dpi)), drawn, lane=Lane.DRAW
        )

    def save() -> None:
        _save_figure(window, charts[picker.value], picker.value.title)

    copy = button("Copy to the clipboard", lambda: copy_figure(window, charts[picker.value]))
    controls = holder(column(picker, form, None, copy))
    controls.setFixedWidth(230)
    opened = Dialog(window, "Export a figure", "Save…", save, row(controls, preview, spacing=16))
    opened.finished.connect(lambda: window.worker.cancel(lambda job: job.key is preview))
    picker.picked.connect(show)
    form.edited.connect(show)
    show()


def _save_figure(window: Window, chart: Chart, title: str) -> None:
    name, inputs, size = f"{session(window).name} {title}", session(window).inputs, _last_size()
    if (path := ask_where(window, "Export a figure", name, _KINDS)) is None:
        return

    def write(_: object) -> None:
        with replacing(path, inputs) as file:
            file.write(size.draw(chart, path.suffix[1:].lower()))

    window.worker.submit(
        path, write, lambda _: window.tell(f"Wrote {path}", "good"), lane=Lane.SAVE
    )
