"""The project's dated log of what was done by hand."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime

from metabodesk.core.recipe.edits import Target
from metabodesk.core.recipe.recipe import Recipe


def now() -> str:
    """Local time with its offset, in ISO 8601."""
    return datetime.now().astimezone().isoformat(timespec="seconds")


def to_the_minute(time: str) -> str:
    return time[:16].replace("T", " ")


@dataclass(frozen=True)
class LogEntry:
    text: str
    time: str = field(default_factory=now)

    @property
    def when(self) -> str:
        return to_the_minute(self.time)


def changes(old: Recipe, new: Recipe) -> tuple[LogEntry, ...]:
    """Entries for the exclusions, keeps and edits that differ. Equal changes share an entry."""
    entries: dict[tuple[str, str], list[str]] = {}
    for verb, target, detail in _differences(old, new):
        entries.setdefault((verb, detail), []).append(_named(target))
    return tuple(
        LogEntry(f"{verb} {', '.join(names)}{detail}") for (verb, detail), names in entries.items()
    )


def _differences(old: Recipe, new: Recipe) -> Iterator[tuple[str, Target, str]]:
    before, after = set(old.exclusions), {e.place for e in new.exclusions}
    for exclusion in new.exclusions:
        if exclusion not in before:
            yield "Excluded", exclusion, f": {exclusion.reason or 'no reason given'}"
    yield from (("Restored", e, "") for e in old.exclusions if e.place not in after)
    kept_before, kept_after = set(old.keeps), set(new.keeps)
    yield from (("Kept", k, " whatever the filters say") for k in new.keeps if k not in kept_before)
    yield from (("Left", k, " to the filters again") for k in old.keeps if k not in kept_after)
    old_repairs, repaired = set(old.repairs), {repair.feature for repair in new.repairs}
    yield from (("Repaired", r, f": {r.summary}") for r in new.repairs if r not in old_repairs)
    yield from (("Undid the repair of", r, "") for r in old.repairs if r.feature not in repaired)

    edited, cells = set(old.edits), {(e.place, e.column) for e in new.edits}
    for edit in new.edits:
        if edit not in edited:
            yield f"Set '{edit.column}' of", edit, f" to '{edit.value}'"
    for edit in old.edits:
        if (edit.place, edit.column) not in cells:
            yield f"Reset '{edit.column}' of", edit, " to the imported value"


def _named(target: Target) -> str:
    if target.sample and target.feature:
        return f"the value of {target.feature} in {target.sample}"
    return target.named if target.sample else f"feature {target.feature}"
