"""The figure that is being edited, and its place among those that the project keeps."""

from typing import Any, NamedTuple

from metabodesk.charts.figures.settings import Figure, restored
from metabodesk.core.errors import MetaboDeskError
from metabodesk.gui.shell.session import Session


class _Earlier(NamedTuple):
    kept: tuple[dict[str, Any], ...]
    figure: Figure
    place: int | None


class Draft:
    """Every change goes into the project at once. A figure that was only looked at does not."""

    def __init__(self, session: Session, figure: Figure, place: int | None = None) -> None:
        self._session, self.figure, self.place = session, figure, place
        self.history: list[_Earlier] = []

    @property
    def names(self) -> list[str]:
        return [str(stored.get("name")) for stored in self._session.figures]

    def turn_to(self, place: int) -> None:
        self.figure, self.place = restored(self._session.figures[place]), place

    def start(self, figure: Figure) -> None:
        self.figure, self.place = figure, None

    def change(self, figure: Figure) -> None:
        others = (name for place, name in enumerate(self.names) if place != self.place)
        if figure.name.casefold() in map(str.casefold, others):
            raise MetaboDeskError(f"Another figure is named '{figure.name}'.")
        if figure != self.figure or self.place is None:
            self._replace(figure.stored())
            self.figure = figure

    def delete(self) -> None:
        self._replace()
        self.place = None

    def undo(self) -> None:
        kept, self.figure, self.place = self.history.pop()
        self._session.keep_figures(kept)

    def _replace(self, *stored: dict[str, Any]) -> None:
        kept = self._session.figures
        self.history.append(_Earlier(kept, self.figure, self.place))
        self.place = len(kept) if self.place is None else self.place
        self._session.keep_figures((*kept[: self.place], *stored, *kept[self.place + 1 :]))
