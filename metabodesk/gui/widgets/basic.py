"""Small widgets that the window's parts share. All show users' text as plain text."""

import html
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

from PySide6.QtCore import QEvent, QObject, QSignalBlocker, QSize, Qt, Signal
from PySide6.QtGui import QAction, QFontMetrics, QPainter, QPaintEvent, QWheelEvent
from PySide6.QtWidgets import (
    QBoxLayout,
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QHBoxLayout,
    QLabel,
    QLayout,
    QMenu,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QStyle,
    QStyleOptionComboBox,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from metabodesk.gui.widgets.theme import colour, icon

W = TypeVar("W", bound=QWidget)
Part = QWidget | QLayout | None  # None is stretch


def styled(widget: W, role: str) -> W:
    """Give a widget one of the roles in the style sheet."""
    if widget.property("role") != role:
        widget.setProperty("role", role)
        widget.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        if widget.testAttribute(Qt.WidgetAttribute.WA_WState_Polished):
            widget.style().unpolish(widget)
            widget.style().polish(widget)
    return widget


def tooltip(text: str) -> str:
    """Qt reads tooltips as HTML whenever they look like it."""
    return f"<qt>{html.escape(text).replace(chr(10), '<br>')}</qt>" if text else ""


def cut_to_fit(text: str, metrics: QFontMetrics, width: float) -> str:
    """A figure is dropped whole, since its start would read as a smaller one."""
    cut = metrics.elidedText(text, Qt.TextElideMode.ElideRight, int(width))
    return cut if cut == text else re.sub(r"(?<= )[\d.,]+…$", "…", cut)


def cut_name(text: str, metrics: QFontMetrics, width: float) -> str:
    """Long names mostly differ in their ends."""
    return metrics.elidedText(text, Qt.TextElideMode.ElideMiddle, int(width))


def label(text: str = "", role: str = "", *, wrap: bool = False, centred: bool = False) -> QLabel:
    made = styled(QLabel(text), role)
    made.setTextFormat(Qt.TextFormat.PlainText)
    made.setWordWrap(wrap)
    if wrap:
        made.setMinimumWidth(40)  # or one long id would widen the whole window
    if centred:
        made.setAlignment(Qt.AlignmentFlag.AlignCenter)
    return made


def button(text: str, action: Callable[[], object], role: str = "") -> QPushButton:
    made = styled(QPushButton(text.replace("&", "&&")), role)
    made.setAutoDefault(False)
    made.setCursor(Qt.CursorShape.PointingHandCursor)
    made.clicked.connect(lambda: action())
    return made


def menu_button(text: str, menu: QMenu) -> QPushButton:
    made = styled(QPushButton(text), "link")
    made.setCursor(Qt.CursorShape.PointingHandCursor)
    made.setMenu(menu)
    return made


def tool(name: str, hint: str, action: Callable[[], object]) -> QToolButton:
    made = QToolButton()
    made.setIcon(icon(name))
    made.setIconSize(QSize(13, 13))
    made.setToolTip(hint)
    made.setAccessibleName(hint)
    made.clicked.connect(lambda: action())
    return made


def menu_item(menu: QMenu, text: str, action: Callable[[], object]) -> QAction:
    """A lambda, as for buttons: PySide6 guesses whether other callables want `checked`."""
    return menu.addAction(text, lambda: action())


def _filled(
    layout: QBoxLayout, parts: Iterable[Part], margin: int, spacing: int, grow: Part
) -> QBoxLayout:
    """The part that is named as `grow` takes the spare room."""
    layout.setContentsMargins(margin, margin, margin, margin)
    layout.setSpacing(spacing)
    for part in parts:
        if part is None:
            layout.addStretch(1)
        elif isinstance(part, QLayout):
            layout.addLayout(part, int(part is grow))
        else:
            layout.addWidget(part, int(part is grow))
    return layout


def row(*parts: Part, margin: int = 0, spacing: int = 6, grow: Part = None) -> QBoxLayout:
    return _filled(QHBoxLayout(), parts, margin, spacing, grow)


def column(*parts: Part, margin: int = 0, spacing: int = 6, grow: Part = None) -> QBoxLayout:
    return _filled(QVBoxLayout(), parts, margin, spacing, grow)


def holder(layout: QLayout, role: str = "") -> QWidget:
    made = styled(QWidget(), role) if role else QWidget()
    made.setLayout(layout)
    return made


def scrolling(widget: QWidget) -> QScrollArea:
    """Only up and down."""
    area = QScrollArea(widgetResizable=True)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    area.setWidget(widget)
    return area


def clear(layout: QLayout) -> None:
    while (item := layout.takeAt(0)) is not None:
        if widget := item.widget():
            widget.hide()
            widget.deleteLater()
        elif inner := item.layout():
            clear(inner)
            inner.deleteLater()


class Dialog(QDialog):
    """Opens at once, without blocking. Its default button is named `verb` and calls `act`."""

    def __init__(
        self,
        parent: QWidget,
        title: str,
        verb: str,
        act: Callable[[], object],
        *parts: Part,
        leave: str = "Cancel",
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        buttons = QDialogButtonBox()
        self.accept_button = buttons.addButton(verb, QDialogButtonBox.ButtonRole.AcceptRole)
        self.accept_button.setDefault(True)
        buttons.addButton(leave, QDialogButtonBox.ButtonRole.RejectRole)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        self.accepted.connect(act)
        self.setLayout(column(*parts, buttons, margin=16, spacing=10))
        self.setMinimumWidth(max(380, self.minimumSizeHint().width()))
        self.open()


class ElidedLabel(QLabel):
    """One line that ends in an ellipsis where it does not fit; its tooltip has it all."""

    def __init__(self, text: str = "", role: str = "") -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.setText(text)
        styled(self, role)

    def setText(self, text: str) -> None:
        super().setText(" ".join(text.splitlines()))
        self.setToolTip(tooltip(text))

    def paintEvent(self, event: QPaintEvent) -> None:
        text = cut_to_fit(self.text(), self.fontMetrics(), self.width())
        with QPainter(self) as painter:
            painter.drawText(self.rect(), Qt.AlignmentFlag.AlignVCenter, text)


class Picker(QComboBox):
    """A drop-down list that a passing mouse wheel does not change."""

    picked = Signal(object)  # the value that the user chose

    def __init__(self, role: str = "") -> None:
        super().__init__()
        styled(self, role)
        self.options: list[tuple[Any, str]] = []  # each value, with its text
        self.setMaxVisibleItems(24)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setSizeAdjustPolicy(self.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self._fitted_text = ""
        self.currentTextChanged.connect(self._fit)
        self.activated.connect(lambda: self.picked.emit(self.value))

    @property
    def value(self) -> Any:
        return self.options[self.currentIndex()][0] if self.options else None

    def offer(self, options: Mapping[Any, str] | Iterable[str], current: object = None) -> None:
        """`options` gives each value's text, or lists values that are their own text."""
        texts = options if isinstance(options, Mapping) else {text: text for text in options}
        with QSignalBlocker(self):
            if (listed := list(texts.items())) != self.options:
                self.options = listed
                self.clear()
                self.addItems(list(texts.values()))
            if current in texts:
                self.setCurrentIndex(list(texts).index(current))
        self._fit()

    def _fit(self) -> None:
        if self.currentText() != self._fitted_text:  # a new layout paints all the panels again
            self._fitted_text = self.currentText()
            self.updateGeometry()

    def sizeHint(self) -> QSize:
        width = self.fontMetrics().horizontalAdvance(self.currentText()) + 32
        return QSize(min(width, 260), super().sizeHint().height())

    def minimumSizeHint(self) -> QSize:
        return QSize(44, super().sizeHint().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        """Qt would cut a long text off in mid-letter."""
        option = QStyleOptionComboBox()
        self.initStyleOption(option)
        box, text = QStyle.ComplexControl.CC_ComboBox, QStyle.SubControl.SC_ComboBoxEditField
        room = self.style().subControlRect(box, option, text, self)
        option.currentText = cut_to_fit(self.currentText(), self.fontMetrics(), room.width())
        with QPainter(self) as painter:
            self.style().drawComplexControl(box, option, painter, self)
            self.style().drawControl(QStyle.ControlElement.CE_ComboBoxLabel, option, painter, self)

    def showPopup(self) -> None:
        widths = [self.fontMetrics().horizontalAdvance(text) for _, text in self.options[:200]]
        self.view().setMinimumWidth(min(max(widths, default=0) + 36, 480))
        super().showPopup()

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


class Veil(QWidget):
    """Lies over a result that no longer belongs to the recipe, and takes its clicks."""

    def __init__(self, covered: QWidget) -> None:
        super().__init__(covered)
        self._text = ""
        self.setAttribute(Qt.WidgetAttribute.WA_NoMousePropagation)
        covered.installEventFilter(self)
        self.hide()

    def cover(self, text: str) -> None:
        if self.isHidden() or text != self._text:  # or all beneath it would be painted again
            self._text = text
            self.raise_()
            self.show()
            self.update()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize and isinstance(watched, QWidget):
            self.resize(watched.size())
        return False

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), colour("paper", 0.7))
            painter.setPen(colour("muted"))
            painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter, self._text)
