"""Joins sheets to a table by name, never by position, and says what did not match."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.study.amounts import NOMINAL
from metabodesk.core.wording import count, listing
from metabodesk.io.importing import vocabulary as words
from metabodesk.io.importing.cells.feature_table import Columns
from metabodesk.io.importing.choices import Choices, remedy
from metabodesk.io.importing.sheets.columns import Description
from metabodesk.io.importing.sheets.concentrations import as_levels
from metabodesk.io.importing.sheets.sheet import SEQUENCE_ORDER, Sheet, as_sheet
from metabodesk.io.importing.vocabulary import bare, key
from metabodesk.io.name_matching import match_names

_ID_WORDS = {
    "sample": (*words.SAMPLE_IDS, *words.ANY_IDS, "name", "msassayname"),
    "feature": (*words.FEATURE_IDS, *words.ANY_IDS, "name"),
}
_KNOWN_AMOUNTS = re.compile(rf"(?i){NOMINAL}|istd[\W_]*conc|(analy[sz]ed|relative)[\W_]*amount")


@dataclass(frozen=True)
class Match:
    """How one sheet fits the table."""

    sheet: Sheet
    noun: str  # sample or feature
    column: str  # of the sheet
    names: Sequence[str]  # what each sample or feature is called
    pairs: dict[str, str]  # the table's spelling -> the sheet's
    through: str = ""  # the table's column that was matched, if not its ids
    expected: frozenset[str] = frozenset()  # names that the sheet may list besides

    @property
    def table_only(self) -> list[str]:
        """Nothing, for a short sheet of known amounts, which is not meant to list everything."""
        if 2 * len(self.pairs) <= len(self.names) and self.gives_amounts:
            return []
        return [name for name in dict.fromkeys(self.names) if name and name not in self.pairs]

    @property
    def gives_amounts(self) -> bool:
        return any(map(_KNOWN_AMOUNTS.match, self.sheet.columns))

    @property
    def sheet_only(self) -> list[str]:
        used = {"", *self.pairs.values(), *self.expected}
        return [name for name in dict.fromkeys(self.sheet.columns[self.column]) if name not in used]

    @property
    def passed(self) -> set[str]:
        """The names that are listed before the table's last injection, such as washes."""
        names, used = self.sheet.columns[self.column], set(self.pairs.values())
        places = self.sheet.run_places()
        due = [(name, place) for name, place in zip(names, places, strict=False) if place >= 0]
        last = max((place for name, place in due if name in used), default=-1.0)
        return {name for name, place in due if place < last}

    def aligned(self) -> Columns:
        """The sheet's other columns, in the table's order."""
        if not self.through and match_names(self.table_only, [self.column]):
            raise MetaboDeskError(
                f"{self.sheet.name} starts with the {self.noun} '{self.column}', where a header is "
                "expected. Add a row that names the columns."
            )
        rows = defaultdict(list)
        for row, name in enumerate(self.sheet.columns[self.column]):
            rows[name].append(row)
        for name in self.pairs.values():
            self._check_agree(name, rows[name])
        places = [rows[self.pairs[name]][0] if name in self.pairs else -1 for name in self.names]
        return {
            header: [cells[place] if place >= 0 else "" for place in places]
            for header, cells in self.sheet.columns.items()
            if header != self.column
        }

    def _check_agree(self, name: str, rows: list[int]) -> None:
        for other in rows[1:]:
            for header, cells in self.sheet.columns.items():
                if cells[other] != cells[rows[0]]:
                    first, second = self.sheet.rows[rows[0]], self.sheet.rows[other]
                    raise MetaboDeskError(
                        f"{self.sheet.name}, rows {first} and {second}: the {self.noun} '{name}' "
                        f"is listed twice, and its '{header}' differs. Delete one row, or give "
                        "each a name of its own."
                    )

    def notices(self) -> Iterator[str]:
        name, noun = self.sheet.name, self.noun
        if loose := sorted((ours, theirs) for ours, theirs in self.pairs.items() if ours != theirs):
            yield (
                f"{name}: {count(len(loose), 'name')} matched with a difference in spelling, such "
                f"as '{loose[0][1]}' for '{loose[0][0]}'."
            )
        if absent := self.table_only:
            yield f"{name} has no row for {count(len(absent), noun)}: {listing(absent)}."
        if extra := self.sheet_only:
            yield f"{name} lists {count(len(extra), noun)} that the table lacks: {listing(extra)}."


@dataclass(frozen=True)
class Names:
    """What sheets are joined to."""

    name: str
    sample_ids: Sequence[str]
    feature_ids: Sequence[str]
    samples: Columns
    features: Columns


@dataclass
class Joined:
    """A table's descriptions from each source in turn, the table itself first."""

    samples: list[tuple[str, Columns]]
    features: list[tuple[str, Columns]]
    matches: list[Match] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)

    def add(self, match: Match) -> None:
        side = self.samples if match.noun == "sample" else self.features
        side.append((match.sheet.name, match.aligned()))
        self.matches.append(match)


def join(
    table: Names, own: Sequence[Sheet], files: Sequence[Sequence[Sheet]], choices: Choices
) -> Joined:
    """`own` are the other sheets of the table's workbook; of each of `files`, one must fit."""
    joined = Joined([(table.name, table.samples)], [(table.name, table.features)])
    own, *files = ([as_levels(s, table.feature_ids) for s in sheets] for sheets in (own, *files))
    for match in best_matches(own, table, choices):
        # Nobody has asked for this sheet, so it must fit well, and may be left out.
        if 2 * len(match.pairs) >= min(len(match.names), len(match.sheet.rows)):
            try:
                joined.add(match)
            except MetaboDeskError as error:
                joined.notices.append(f"One worksheet was left out. {error}")
    later = []
    for sheets in files:
        found = best_matches(sheets, table, choices) or best_matches(
            _flipped(sheets), table, choices
        )
        for match in found:
            joined.add(match)
        later += [] if found else [sheets]
    for sheets in later:
        joined.add(_indirect(sheets, joined) or _refuse(sheets[0], table))
    _number_sequences(joined)
    return joined


def best_matches(sheets: Sequence[Sheet], table: Names, choices: Choices) -> list[Match]:
    """The sheet of a file that fits the samples best, and the one that fits the features best.

    A sheet of known amounts is taken besides those.
    """
    best: dict[tuple[str, bool], Match] = {}
    for sheet in sheets:
        if match := _match_either_axis(sheet, table, choices):
            kind = match.noun, match.gives_amounts
            if kind not in best or _score(match) > _score(best[kind]):
                best[kind] = match
    return list(best.values())


def _score(match: Match) -> tuple[bool, int]:
    return match.sheet.about == match.noun, len(match.pairs)


def _match_either_axis(sheet: Sheet, table: Names, choices: Choices) -> Match | None:
    samples, features = ("sample", table.sample_ids), ("feature", table.feature_ids)
    if sheet.about == "sample":
        return match_sheet(sheet, *samples, choices)
    found = []
    for noun, names in (features, samples) if sheet.about else (samples, features):
        if match := match_sheet(sheet, noun, names, choices):
            if not match.table_only and not match.sheet_only:
                return match
            found.append(match)
    return max(found, key=lambda m: len(m.pairs) / max(len(m.names), len(sheet.rows)), default=None)


def match_sheet(sheet: Sheet, noun: str, names: Sequence[str], choices: Choices) -> Match | None:
    """Finds the id column by its values. Its header only breaks ties."""
    chosen = [header for header in sheet.columns if choices.role(header) == noun]
    ranks = {word: rank for rank, word in enumerate(_ID_WORDS[noun])}
    headers = chosen or sorted(sheet.columns, key=lambda header: ranks.get(key(header), 99))
    found: list[Match] = []
    for header in headers:
        cells, word = sheet.columns[header], key(bare(header))
        is_named = bool(chosen) or word in ranks
        # Counts, ages and orders match any numbered names, by pure chance.
        by_chance = not is_named and all(cell.isdigit() for cell in cells if cell)
        is_metadata = (
            word in words.SAMPLE_WORDS or word in words.FEATURE_WORDS or word in words.ROW_NUMBERS
        )
        if by_chance and (is_metadata or found or len(set(cells)) < len(cells) - cells.count("")):
            continue
        pairs = match_names(names, cells)
        most = min(len(set(names)), len(set(cells) - {""}))
        is_first = header == next(iter(sheet.columns))
        if pairs and (is_named or (is_first and not by_chance) or 2 * len(pairs) > max(most, 2)):
            found.append(Match(sheet, noun, header, names, pairs))
            if len(pairs) == len(set(names)):
                break
    return max(found, key=lambda match: len(match.pairs), default=None)


def _flipped(sheets: Sequence[Sheet]) -> list[Sheet]:
    """The same sheets, for the case that they have a column for each sample."""
    flipped = (as_sheet(sheet.grid.T) for sheet in sheets if sheet.grid)
    return [sheet for sheet in flipped if sheet]


def _indirect(sheets: Sequence[Sheet], joined: Joined) -> Match | None:
    """A sheet that is keyed by a column of another, as clinical data are by the subject."""
    merged = Description(joined.samples, {}, Choices(), "sample").columns
    known = {column.key: (column.header, column.cells) for column in merged}
    for sheet in sheets:
        for header, cells in sheet.columns.items():
            is_key = max(Counter(filter(None, cells)).values(), default=0) == 1
            is_first = header == next(iter(sheet.columns))
            if is_key and key(header) in known and (is_first or key(header) in _ID_WORDS["sample"]):
                through, names = known[key(header)]
                if key(header) != "order" and (pairs := match_names(names, cells)):
                    return Match(sheet, "sample", header, names, pairs, through)
    return None


def _refuse(sheet: Sheet, table: Names) -> Match:
    ids = _ID_WORDS["sample"]
    header = next((h for h in sheet.columns if key(h) in ids), next(iter(sheet.columns)))
    raise MetaboDeskError(
        f"{sheet.name} matches no sample or feature of {table.name}: the table has "
        f"{listing(table.sample_ids, 3)}, the sheet has {listing(sheet.columns[header], 3)}. "
        f"Use the same names in both, or check the table's orientation {remedy('samples_in')}."
    )


def _number_sequences(joined: Joined) -> None:
    """Each sequence counts from 1, so several of them are several batches."""
    names = [match.sheet.name for match in joined.matches if match.sheet.is_sequence]
    if len(names) > 1:
        for name, columns in joined.samples:
            if name in names:
                ran = columns[SEQUENCE_ORDER]
                columns["Run batch"] = [name.rpartition(".")[0] if place else "" for place in ran]
