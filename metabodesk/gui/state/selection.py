"""The one selection that every panel reads and sets."""

from collections.abc import Iterable, Sized

from PySide6.QtCore import QObject, Qt, Signal

from metabodesk.charts.chart import Noun
from metabodesk.core.wording import count


def how_many(samples: Sized, features: Sized) -> str:
    """`2 injections and 1 feature`; empty for none of either."""
    kinds = (samples, "injection"), (features, "feature")
    return " and ".join(count(len(ids), noun) for ids, noun in kinds if ids)


class Selection(QObject):
    """The current sample and feature outlast it: the drift plot keeps its feature."""

    changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.samples: frozenset[str] = frozenset()
        self.features: frozenset[str] = frozenset()
        self.sample: str | None = None
        self.feature: str | None = None
        self.time: float | None = None  # minutes, where the current sample's trace was clicked

    def __len__(self) -> int:
        return len(self.samples) + len(self.features)

    def of(self, noun: Noun) -> frozenset[str]:
        return self.samples if noun == "sample" else self.features

    def select(
        self,
        samples: Iterable[str] = (),
        features: Iterable[str] = (),
        modifiers: Qt.KeyboardModifier = Qt.KeyboardModifier.NoModifier,
        time: float | None = None,
    ) -> None:
        """Shift adds and Ctrl toggles. The first of each kind becomes the current one."""
        samples, features = list(samples), list(features)
        if modifiers & Qt.KeyboardModifier.ControlModifier:
            self.samples ^= frozenset(samples)
            self.features ^= frozenset(features)
        elif modifiers & Qt.KeyboardModifier.ShiftModifier:
            self.samples |= frozenset(samples)
            self.features |= frozenset(features)
        else:
            self.samples, self.features = frozenset(samples), frozenset(features)
        if samples or features:
            self.time = time
        self.sample = next(iter(samples), self.sample)
        self.feature = next(iter(features), self.feature)
        self.changed.emit()

    def look_at(self, feature: str) -> None:
        """Make a feature current without selecting it."""
        self.feature, self.time = feature, None
        self.changed.emit()

    def reset(self) -> None:
        self.sample = self.feature = self.time = None
        self.select()
