"""The list of what the user excluded, kept or repaired, and of injections that a step set aside."""

from dataclasses import replace
from functools import partial

from PySide6.QtWidgets import QWidget

from metabodesk.core.recipe.edits import Exclusion, Keep, Target
from metabodesk.core.recipe.repairs import Repair
from metabodesk.gui.state.document import Document
from metabodesk.gui.state.selection import Selection
from metabodesk.gui.widgets.basic import ElidedLabel, button, column, holder, label, row

_MOST_LISTED = 12


class ExcludedList(QWidget):
    def __init__(self, document: Document, selection: Selection) -> None:
        super().__init__()
        self._document, self._selection = document, selection
        self._listed: list[tuple[Target, str]] = []
        self._lines = column(spacing=3)
        self._cards: dict[tuple[Target, str], QWidget] = {}
        self._title, self._more = label("", "heading"), label("", "muted", wrap=True)
        self._heading = holder(row(self._title, None, button("Select", self._select, "link")))
        self.setLayout(column(self._heading, self._lines, self._more, spacing=3))
        self._heading.hide()
        self._more.hide()
        document.changed.connect(self._refresh)

    def _refresh(self) -> None:
        recipe, processed = self._document.recipe, self._document.processed
        listed: list[tuple[Target, str]] = [(e, e.reason) for e in reversed(recipe.exclusions)]
        listed += [
            (Target(sample=name, assay=assay), reason)
            for assay, part in (processed.each if processed else {}).items()
            for stage in part.done
            for name, reason in stage.result.removed_samples.items()
            if name in stage.study.samples.index
        ]
        excluded = len(listed)
        listed += [(keep, "kept by hand") for keep in recipe.keeps]
        listed += [(repair, repair.summary) for repair in reversed(recipe.repairs)]
        if listed == self._listed:
            return
        self._listed = listed
        self._title.setText(f"EXCLUDED ({excluded:,})" if excluded else "BY HAND")
        self._heading.setVisible(bool(listed))
        more = len(listed) - _MOST_LISTED
        self._more.setText(f"And {more:,} more: select them, then choose Edit, Restore.")
        self._more.setVisible(more > 0)
        spare, self._cards = self._cards, {}  # making them all anew would delay each exclusion
        for place, entry in enumerate(dict.fromkeys(listed[:_MOST_LISTED])):
            card = self._cards[entry] = spare.pop(entry) if entry in spare else self._card(*entry)
            if self._lines.indexOf(card) != place:
                self._lines.insertWidget(place, card)
        for card in spare.values():
            self._lines.removeWidget(card)
            card.hide()
            card.deleteLater()

    def _card(self, target: Target, reason: str) -> QWidget:
        name = ElidedLabel(
            ": ".join(filter(None, (target.sample and target.named, target.feature)))
        )
        text = column(name, ElidedLabel(reason or "no reason given", "muted"), spacing=0)
        verb = "Release" if isinstance(target, Keep) else "Restore"
        restore = button(verb, partial(self._restore, target), "link")
        return holder(row(text, restore, margin=4, grow=text), "card")

    def _select(self) -> None:
        targets = [target for target, _ in self._listed]
        self._selection.select(
            [t.sample for t in targets if t.sample], [t.feature for t in targets if not t.sample]
        )

    def _restore(self, target: Target) -> None:
        recipe = self._document.recipe
        if isinstance(target, Exclusion):
            recipe = replace(recipe, exclusions=tuple(e for e in recipe.exclusions if e != target))
        elif isinstance(target, Repair):
            recipe = replace(recipe, repairs=tuple(r for r in recipe.repairs if r != target))
        elif isinstance(target, Keep):
            recipe = replace(recipe, keeps=tuple(keep for keep in recipe.keeps if keep != target))
        else:
            recipe = replace(
                recipe, keeps=(*recipe.keeps, Keep(sample=target.sample, assay=target.assay))
            )
        self._document.edit(f"Restore {target.named}", recipe)
