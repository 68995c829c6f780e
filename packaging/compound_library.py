"""Builds resources/compounds from the tables of WikiPathways, Human-GEM and MassBank.

    python packaging/compound_library.py FOLDER

FOLDER holds wikipathways.tsv.gz, human_gem.tsv.gz and massbank_names.tsv.gz, which
resources/compounds/README.md describes. Run it again after a change to compound_additions.tsv, to
`name_key` or to the classes: the library stores their results.
"""

import gzip
import re
import sys
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import cache
from itertools import product
from pathlib import Path

import pandas as pd

from metabodesk.core.compounds.classes import class_of
from metabodesk.core.compounds.formulas import atoms_in
from metabodesk.core.compounds.library import FOLDER
from metabodesk.core.compounds.names import (
    AMINO_ACIDS,
    DATABASES,
    RESIDUES,
    id_key,
    name_key,
    read_name,
    without_handedness,
)
from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.wording import capitalised

# How much a source's word counts. A label in WikiPathways counts 1 for each pathway.
ADDED, CURATED, SYNONYM = 1000, 4, 2
LEAD = 3  # a name that several compounds claim goes to one with this many times the next's votes
NO_PATHWAYS = {
    *("Exchange/demand reactions", "Transport reactions", "Artificial reactions", "Isolated"),
    *("Pool reactions", "Miscellaneous", "Protein assembly", "Protein degradation"),
    *("Protein modification", "Dietary fiber binding"),
}
# They take part in reactions all over, so they belong to no pathway in particular.
CURRENCY = (
    *("H2O", "H+", "O2", "CO2", "NH3", "H2O2", "Pi", "PPi", "phosphate", "diphosphate"),
    *("bicarbonate", "ATP", "ADP", "NAD+", "NADH", "NADP+", "NADPH", "FAD", "FADH2", "CoA"),
)
# Labels that WikiPathways gives another compound's id, in more than one diagram.
WRONG_IDS = ("phosphatidylserine", "udpxylose", "1deoxydihydroceramide")
AMBIGUOUS = ("dpa",)
ODD_VALENCE = ("H", "B", "N", "P", "As", "F", "Cl", "Br", "I", "Na", "K")
LIPID_MAPS = {
    **{"LMFA03": "Eicosanoids", "LMFA04": "Docosanoids", "LMST01": "Sterols"},
    **{"LMST02": "Steroids", "LMST03": "Vitamin D", "LMST04": "Bile acids"},
    **dict.fromkeys(("LMFA0101", "LMFA0103"), "Fatty acids"),
    **{"LMFA02": "Octadecanoids", "LMPK12": "Flavonoids", "LMPR01": "Isoprenoids"},
    **{"LMSP": "Sphingolipids", "LMGP": "Glycerophospholipids", "LMGL": "Glycerolipids"},
}
_LABELLED = re.compile(r"13C|15N|\[2H|[-( ][dD][0-9]{1,2}\b(?!:)|deuter")
_CODE = re.compile(
    r"[a-z]{0,2}(?:[0-9,]+[a-z]?[0-9]*)?|(?:metabolite|compound|unknown|dtxsid|cid[0-9]|cpd:).*|.*[0-9]:[0-9].*"
)
_ABBREVIATION = 4  # letters at most
_key = cache(name_key)


@dataclass(eq=False)
class Entry:
    """What the tables say of one compound so far."""

    votes: Counter[str]  # by name
    ids: Counter[str] = field(default_factory=Counter)
    formulas: Counter[str] = field(default_factory=Counter)
    lipid_maps: set[str] = field(default_factory=set)
    pathways: set[tuple[str, str, str]] = field(default_factory=set)  # organism, source, title
    is_modelled: bool = False  # Human-GEM has it, and lists each compound once
    title: str = ""

    @property
    def keys(self) -> Counter[str]:
        found = Counter[str]()
        for name, votes in self.votes.items():
            found[_key(name)] += votes
        return found

    @property
    def usual(self) -> str:
        return self.keys.most_common(1)[0][0]

    @property
    def skeletons(self) -> set[str]:
        return {key.partition("-")[0] for key in self.ids if key.startswith("inchikey:")}

    @property
    def heavy_atoms(self) -> set[str]:
        return {re.sub(r"H(?![a-z])[0-9]*", "", formula) for formula in self.formulas}

    def agrees_with(self, other: "Entry", *, in_skeleton: bool = True) -> bool:
        pairs = [(self.heavy_atoms, other.heavy_atoms)]
        pairs += [(self.skeletons, other.skeletons)] * in_skeleton
        return all(ours & theirs or not (ours and theirs) for ours, theirs in pairs)

    def take(self, other: "Entry") -> None:
        self.votes += other.votes
        self.ids += other.ids
        self.formulas += other.formulas
        self.lipid_maps |= other.lipid_maps
        self.pathways |= other.pathways
        self.is_modelled |= other.is_modelled


def neutral(formula: str, charge: int) -> Counter[str]:
    """The formula of the uncharged form, in Hill's order; none where it holds R or X."""
    try:
        atoms = atoms_in(formula)
    except MetaboDeskError:
        return Counter()
    atoms["H"] -= charge
    return Counter([hill(atoms)]) if atoms["C"] and atoms["H"] >= 0 else Counter()


def is_molecule(formula: str) -> bool:
    """Not the formula of an ion that a table calls neutral, whose electrons would not pair."""
    atoms = atoms_in(formula)
    return sum(atoms[atom] for atom in ODD_VALENCE) % 2 == 0


def hill(atoms: Counter[str]) -> str:
    order = sorted(+atoms, key=lambda atom: (atom != "C", atom != "H", atom))
    return "".join(f"{atom}{atoms[atom] if atoms[atom] > 1 else ''}" for atom in order)


def ids_in(row: dict[str, str], votes: int) -> Counter[str]:
    keys = (id_key(text, name) for name in DATABASES for text in row.get(name, "").split(";"))
    return Counter(dict.fromkeys(filter(None, keys), votes))


def rows_of(path: Path) -> list[dict[str, str]]:
    return pd.read_csv(path, sep="\t", dtype=str, keep_default_na=False).to_dict("records")


def read_sources(folder: Path) -> list[Entry]:
    """The better curated come first, and so decide where ids disagree."""
    entries = []
    for row in rows_of(folder / "massbank_names.tsv.gz"):
        names = [name.strip() for name in row["names"].split("|") if re.search("[A-Za-z]", name)]
        if names and not _LABELLED.search(row["names"]) and not re.search("[0-9]:[0-9]", names[0]):
            # Long lists of synonyms were gathered by programs, and name other compounds too.
            votes = Counter(dict.fromkeys(names, SYNONYM if len(names) < 9 else 1))
            votes[names[0]] = CURATED - 1
            charge = row["formula"].endswith("+") - row["formula"].endswith("-")
            formula = neutral(row["formula"].strip("[]+-"), charge)
            entries.append(Entry(votes, ids_in(row, CURATED), formula))
    labels: dict[tuple[str, ...], Entry] = {}
    titles = defaultdict(set)
    for row in rows_of(folder / "wikipathways.tsv.gz"):
        label = re.sub(r" ?\[(cytosol|[a-z]+ [a-z ]+|nucleoplasm)\]$", "", row["label"].strip())
        ids, title = ids_in(row, 1), " ".join(row["title"].split())
        # Several skeletons: one label stands on nodes of different compounds.
        if len(Entry(Counter(), ids).skeletons) > 1 or name_key(label).startswith(WRONG_IDS):
            ids = Counter()
        entry = labels.setdefault((label, *ids), Entry(Counter(), ids))
        entry.pathways.add((row["organism"], f"WikiPathways {row['pathway']}", title))
        entry.lipid_maps |= set(row["lipidmaps"].split(";")) if ids else set()
        titles[entry].add(title.casefold())  # copies for other animals count once
        entry.votes[label] = len(titles[entry])
        entry.ids = Counter(dict.fromkeys(ids, len(titles[entry])))
    entries += sorted(labels.values(), key=lambda entry: -entry.votes.total())
    for row in rows_of(folder / "human_gem.tsv.gz"):
        formula, ids = neutral(row["formula"], int(row["charge"])), ids_in(row, SYNONYM)
        if (formula or ids) and not row["name"].endswith("pool"):
            named = {capitalised(title.strip()) for title in row["subsystems"].split("|")}
            pathways = {("Homo sapiens", "Human-GEM", title) for title in named - NO_PATHWAYS}
            votes = Counter({row["name"].strip(): CURATED})
            entries.append(Entry(votes, ids, formula, {row["lipidmaps"]}, pathways, True))
    return entries


def joined_by_ids(entries: list[Entry]) -> list[Entry]:
    """An entry joins the compound with which it shares most, if that is more than one id. It never
    joins two to each other: one wrong id in a table would otherwise make one compound of two."""
    compounds: list[Entry] = []
    holders = defaultdict[str, list[Entry]](list)
    for entry in entries:
        keys, usual = [*entry.ids, *entry.keys], entry.usual
        # An abbreviation, such as PEP or DPA, stands on several things, so there the ids decide.
        goes_by_name = entry.is_modelled and len(usual) > _ABBREVIATION
        namesakes = [other for other in holders[usual] if other.usual == usual and goes_by_name]
        by_id = dict.fromkeys(other for key in entry.ids for other in holders[key])
        fitting = [
            other
            for other in (*by_id, *namesakes)
            if entry.agrees_with(other)
            and (other in holders[usual] or not (entry.is_modelled and other.is_modelled))
        ]
        shared = {
            other: sum(other in holders[key] for key in keys)
            + bool(entry.heavy_atoms & other.heavy_atoms)
            + bool(entry.skeletons & other.skeletons)
            + len(DATABASES) * (other in namesakes)
            for other in fitting
        }
        if max(shared.values(), default=0) > 1:
            (home := max(shared, key=shared.get)).take(entry)
        else:
            compounds.append(home := entry)
        for key in keys:
            holders[key] += [home] * (home not in holders[key])
    return compounds


def joined_by_names(entries: list[Entry]) -> list[Entry]:
    """Acid and anion, D and L, and a sugar's ring and chain have different ids. An entry joins a
    better known one that often goes by its usual name."""
    compounds: list[Entry] = []
    holders = defaultdict[str, list[Entry]](list)
    for entry in sorted(entries, key=lambda entry: -entry.votes.total()):
        keys, usual = entry.keys, entry.usual
        # A name that ends in -ose, or is a phosphate of one, has a ring form and a chain form.
        is_sugar = class_of(entry.votes.most_common(1)[0][0]).startswith("Sugar")
        fitting = [
            other
            for other in holders[usual]
            if entry.agrees_with(other, in_skeleton=not is_sugar)
            and LEAD * other.keys[usual] > max(other.keys.values())
            and not _CODE.fullmatch(usual)
        ]
        if fitting:
            home = max(fitting, key=lambda other: other.keys[usual])
            home.take(entry)
        else:
            compounds.append(home := entry)
        for key in keys:
            holders[key] += [home] * (home not in holders[key])
    return compounds


def dipeptides(compounds: list[Entry]) -> list[Entry]:
    """All 400 of the standard amino acids, also under names such as Leu-Leu."""
    owners = owners_of([(entry, entry.keys) for entry in compounds])
    atoms = {
        name: atoms_in(owners[name].formulas.most_common(1)[0][0]) for name in AMINO_ACIDS.values()
    }
    entries = []
    for first, second in product(RESIDUES, repeat=2):
        formula = hill(atoms[AMINO_ACIDS[first]] + atoms[AMINO_ACIDS[second]] - atoms_in("H2O"))
        votes = Counter({RESIDUES[first] + AMINO_ACIDS[second]: 3, f"{first}-{second}": 2})
        entries.append(Entry(votes, formulas=Counter([formula])))
    return entries


def with_additions(compounds: list[Entry]) -> list[Entry]:
    """Usual names, synonyms, formulas and ids that the tables lack or give to another compound."""
    holders = defaultdict[str, list[Entry]](list)
    for entry in compounds:
        for key in entry.keys:
            holders[key].append(entry)
    merged = set()
    for row in rows_of(Path(__file__).with_name("compound_additions.tsv")):
        names = [row["name"], *filter(None, row["synonyms"].split("|"))]
        ids = Counter(dict.fromkeys(map(id_key, row["ids"].split()), ADDED))
        added = Entry(Counter(dict.fromkeys(names, ADDED)), ids, Counter({row["formula"]: ADDED}))
        known = [max(holders[k], key=lambda e: e.keys[k]) for k in added.keys if holders[k]]
        if known and not known[0].agrees_with(added):
            sys.exit(f"The tables give {row['name']} another formula.")
        fitting = [entry for entry in known if entry.agrees_with(added)]
        if not fitting:
            compounds.append(new := Entry(Counter()))
            fitting = [new]
        home, *others = dict.fromkeys(fitting)
        for entry in (*others, added):
            home.take(entry)
        home.title = row["name"]
        merged |= set(others)
    return [entry for entry in compounds if entry not in merged]


def owners_of(claims: list[tuple[Entry, Counter[str]]]) -> dict[str, Entry]:
    """The compound that each name or id means, where one has a clear lead."""
    votes = defaultdict[str, Counter[Entry]](Counter)
    for entry, keys in claims:
        for key, number in keys.items():
            votes[key][entry] += number
    ranked = {key: [*claimed.most_common(2), (None, 0)] for key, claimed in votes.items()}
    return {
        key: best for key, ((best, most), (_, less), *_) in ranked.items() if most >= LEAD * less
    }


def is_a_name(key: str, votes: int) -> bool:
    """M1 or GAP in one diagram means nothing outside it."""
    is_vouched = len(key) > _ABBREVIATION or votes >= CURATED
    return is_vouched and key not in AMBIGUOUS and not _CODE.fullmatch(key)


def title_of(entry: Entry, own: set[str]) -> str:
    keys = entry.keys

    def merit(name: str) -> tuple[object, ...]:
        is_plain = len(read_name(name).forms) == 1 and not re.search(r"[A-Z]{9}|\Sacid|_", name)
        is_known = keys[name_key(name)] > 1
        return is_known, is_plain, len(name) <= 40, keys[name_key(name)], entry.votes[name], name

    best = max((name for name in entry.votes if name_key(name) in own), key=merit)
    title = without_handedness(best)
    title = " ".join((title if name_key(title) == name_key(best) else best).split())
    title = title.capitalize() if re.search("[A-Z]{9}", title) else title
    first = r"^((?:[0-9,']+-)?)(?!alpha|beta|gamma|trans)([a-z])(?=[a-z]{3})"
    return re.sub(first, lambda found: found[1] + found[2].upper(), title)


def class_for(entry: Entry, title: str) -> str:
    by_id = (name for code, name in LIPID_MAPS.items() for i in entry.lipid_maps if code in i)
    found = next(by_id, "")
    # Too small for any lipid but a fatty acid: the id is that of a node with the wrong label.
    if found != "Fatty acids" and any(atoms_in(formula)["C"] < 5 for formula in entry.formulas):
        found = ""
    return class_of(title) or found


def write(name: str, rows: list[tuple[str, ...]]) -> None:
    text = "".join("\t".join(row) + "\n" for row in rows)
    (FOLDER / name).write_bytes(gzip.compress(text.encode(), mtime=0))


def main(folder: Path) -> None:
    compounds = joined_by_names(joined_by_ids(read_sources(folder)))
    compounds = with_additions(joined_by_names([*compounds, *dipeptides(compounds)]))
    # Any other label may be a class of compounds, a protein or a remark.
    compounds = [
        entry
        for entry in compounds
        if entry.formulas or any(key.startswith(("inchikey", "hmdb")) for key in entry.ids)
    ]
    names = {entry: entry.keys for entry in compounds}
    usual = {entry: Counter({entry.usual: keys[entry.usual]}) for entry, keys in names.items()}
    owners = owners_of([(entry, keys + usual[entry] + entry.ids) for entry, keys in names.items()])
    currency = {owners.get(name_key(name)) for name in CURRENCY}
    rows, members = [], defaultdict(list)
    for entry, keys in names.items():
        own = {k for k, votes in keys.items() if owners.get(k) is entry and is_a_name(k, votes)}
        if not own:
            continue
        title = entry.title or title_of(entry, own)
        # A name that stands in one diagram only is often beside the wrong id, as is one that
        # differs from the title in its numbers alone.
        shape = re.sub("[0-9]+", "0", name_key(title))
        doubtful = {k for k in own if keys[k] == 1 or re.sub("[0-9]+", "0", k) == shape}
        doubtful -= {name_key(title)}
        # Without a formula it rests on diagrams alone, where a class often has a member's ids.
        ids = {key for key in entry.ids if owners.get(key) is entry}
        doubtful |= set() if entry.formulas else ids
        sure = (own | ids) - doubtful
        formula = max(filter(is_molecule, entry.formulas), key=entry.formulas.get, default="")
        known_as = (" ".join(sorted(group)) for group in (sure, doubtful))
        rows.append((title, formula, class_for(entry, title), *known_as))
        for pathway in entry.pathways if entry not in currency else ():
            members[pathway].append(title)
    FOLDER.mkdir(exist_ok=True)
    write("compounds.tsv.gz", sorted(rows))
    pathways = sorted((*key, *sorted(titles)) for key, titles in members.items() if titles[2:])
    write("pathways.tsv.gz", pathways)
    print(f"{len(rows):,} compounds and {len(pathways):,} pathways")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
