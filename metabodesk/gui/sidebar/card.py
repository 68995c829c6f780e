"""One step or analysis in the sidebar."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QCheckBox, QWidget

from metabodesk.core.recipe.analysis import Analysed, Analysis
from metabodesk.core.recipe.method import Method
from metabodesk.core.recipe.processed import Stage, Status
from metabodesk.core.recipe.step import Step
from metabodesk.core.study.assay import in_assay
from metabodesk.core.study.study import Study
from metabodesk.gui.widgets.basic import (
    ElidedLabel,
    Picker,
    button,
    clear,
    column,
    holder,
    label,
    row,
    styled,
    tool,
    tooltip,
)
from metabodesk.gui.widgets.form import Form

Tip = tuple[str, str, Callable[[], object]]  # text, the label of its fix, and the fix


class Card(QWidget):
    clicked = Signal()
    edited = Signal(object, str)  # the new method, and what was done
    moved = Signal(int)
    removed = Signal()
    set_apart = Signal(str)  # an assay is to have its own copy of the step

    def __init__(self, method: Method | None) -> None:
        """Without a method, it stands for the raw data."""
        super().__init__()
        self.method = method
        self.form: Form | None = None
        self._form_wanted = QTimer(self, singleShot=True, interval=1)
        self._form_wanted.timeout.connect(self._show_form)
        self._told: object = None
        self._headed: object = None
        self.switch = QCheckBox()
        self.switch.setToolTip("Switch on or off")
        self.switch.setFixedWidth(16)
        self.switch.clicked.connect(lambda: self._switch(self.switch.isChecked()))
        self._title, self._badge = ElidedLabel("Raw data", "strong"), label("", "warn")
        self._brief, self.outcome = ElidedLabel(), label(wrap=True)
        self._warnings = label("", "warn", wrap=True)
        self._tips = column(spacing=0)
        up = tool("up", "Move up", lambda: self.moved.emit(-1))
        down = tool("down", "Move down", lambda: self.moved.emit(1))
        remove = tool("close", "Remove", self.removed.emit)
        self._tools = holder(row(up, down, remove, spacing=0), "tight")
        heading = row(
            self.switch, self._title, self._badge, self._tools, spacing=4, grow=self._title
        )
        self._assay_choices, self._assays_offered = column(spacing=3), object()
        lines = self._brief, self.outcome, self._warnings, self._tips, self._assay_choices
        self._lines = column(*lines, spacing=3)
        self._lines.setContentsMargins(20 if method else 0, 0, 0, 0)
        self._body = column(heading, self._lines, spacing=0)
        self._body.setContentsMargins(7, 3, 6, 3)
        self.setLayout(self._body)
        self.switch.setVisible(method is not None)
        self.setCursor(Qt.CursorShape.PointingHandCursor)

    def present(self, method: Method | None, study: Study | None, *, is_open: bool) -> None:
        self.method, self._study, self._is_open = method, study, is_open
        if self._headed != (method, is_open):
            self._headed = method, is_open
            self._head()
        if method is None:
            return
        self.switch.setChecked(method.enabled)
        if self.form:
            self._show_form()
        elif is_open:  # in a turn of its own, since opening a card also changes the workspace
            self._form_wanted.start()

    def _show_form(self) -> None:
        assert self.method
        if self.form is None:
            self.form = Form(self.method, self._study)
            self.form.setCursor(Qt.CursorShape.ArrowCursor)
            self.form.setContentsMargins(0, 4, 0, 2)
            self.form.edited.connect(lambda changed, what: self.edited.emit(changed, f"Set {what}"))
            self._body.addWidget(self.form)
        elif self._is_open:
            self.form.present(self.method, self._study)
        self.form.setVisible(self._is_open and bool(self.form.fields))

    def _head(self) -> None:
        styled(self, "selected card" if self._is_open else "card")
        self._tools.setVisible(self._is_open and self.method is not None)
        if method := self.method:
            title = method.shown_name if isinstance(method, Analysis) else method.title
            assays = getattr(method, "assays", ())
            self._title.setText(in_assay(title, ", ".join(assays)) if assays else title)
            self._title.setToolTip(tooltip(method.description()))

    def tell(self, done: Stage | Analysed | None, waiting: str, brief: str = "") -> None:
        """Without a result, the card says what it is `waiting` for."""
        if self._told == (told := (done, waiting, brief, self._is_open)):
            return
        self._told = told
        status, findings = (done.status, done.result) if done else (Status.BLOCKED, None)
        whole = self._is_open or status is Status.FAILED
        role = {Status.BLOCKED: "stale", Status.FAILED: "bad"}.get(status, "muted")
        for line in (self._brief, self.outcome):
            line.setText(done.headline if done else waiting)
        if brief:
            self._brief.setText(brief)
        if findings and findings.remark:
            self.outcome.setText(f"{findings.outcome}. {findings.remark}")
        styled(self.outcome if whole else self._brief, role)
        self._brief.setVisible(not whole)
        self.outcome.setVisible(whole)
        styled(self._title, "muted" if status in (Status.SKIPPED, Status.OFF) else "strong")
        warnings = list(findings.warnings.values()) if findings else []
        self._warnings.setText("\n".join(f"▲ {text}" for text in warnings))
        self._warnings.setVisible(self._is_open and bool(warnings))
        self._badge.setText(f"▲ {len(warnings)}")
        self._badge.setToolTip(tooltip("\n".join(warnings)))
        self._badge.setVisible(bool(warnings) and not self._is_open)

    def refuse(self, why: str) -> None:
        """The form keeps the entry, to be corrected, but goes back to the recipe's settings."""
        if self.form and self.method:
            self.form.settings = self.method
            self.form.complain(why)

    def offer_assays(self, names: list[str]) -> None:
        """An open step can be limited to one of these assays, or have other settings in one."""
        step = self.method
        applies = self._is_open and isinstance(step, Step) and step.can_differ_by_assay
        own = step.assays if isinstance(step, Step) else ()
        if self._assays_offered == (offered := (applies, own, names)):
            return
        self._assays_offered = offered
        clear(self._assay_choices)
        if not (applies and (names or own)):
            return
        picker = Picker()
        picker.setAccessibleName("For assay")
        options = {(): "All assays"} | {(name,): f"Only {name}" for name in names}
        picker.offer(options | ({} if own in options else {own: ", ".join(own)}), own)
        picker.picked.connect(self._limit)
        self._assay_choices.addLayout(row(label("For"), picker, grow=picker))
        for name in shared if len(shared := own or names) > 1 else ():
            act = partial(self.set_apart.emit, name)
            self._assay_choices.addWidget(button(f"Other settings for {name}", act, "link"))

    def _limit(self, assays: tuple[str, ...]) -> None:
        assert isinstance(self.method, Step)
        self.edited.emit(
            replace(self.method, assays=assays), f"Set the assays of {self.method.title}"
        )

    def advise(self, tips: Sequence[Tip]) -> None:
        if not (tips or self._tips.count()):
            return
        clear(self._tips)
        for text, fix_label, fix in tips:
            self._tips.addWidget(label(text, "warn", wrap=True))
            self._tips.addWidget(button(fix_label, fix, "link"))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        form, point = self.form, event.position().toPoint()
        if not (form and form.isVisible() and form.geometry().contains(point)):
            self.clicked.emit()

    def _switch(self, on: bool) -> None:
        if self.method:
            what = f"Switch {'on' if on else 'off'} {self.method.title}"
            self.edited.emit(replace(self.method, enabled=on), what)
