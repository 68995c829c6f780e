"""What a lipid's shorthand name says, by the Goslin grammars (Kopczynski 2020)."""

import re
import threading
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from typing import Any

_CHAIN = re.compile(r"(?<![0-9.:])([0-9]{1,2}):([0-9]{1,2})(?![0-9:])")
_LONGEST_NAME = 120  # the parser's time grows with the cube of the length
_LABEL = re.compile(
    r"[ _-]?[(\[]?(?<![A-Za-z])([dD][1-9][0-9]?|(?:U-)?13C[0-9]*)(?![0-9A-Za-z:])[)\]]?"
)
# Spellings that the grammars lack, each with one that they have.
_SPELLINGS = tuple(
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"^(?:low score|no MS2|w/o MS2|RIKEN): *", ""),  # MS-DIAL
        (r";([2-9])O", r";O\1"),
        (r"^[0-9]+_(?=[A-Z])", ""),  # numbered, so that they sort first
        (r"(?<=:[0-9])/(?=[A-Z]+-[OP] ).*", ""),  # PC 33:0/PC-O 34:0
        (r"^([dtOP]?-?[0-9]+:\S+) (Lyso P.|Chol Ester|[A-Z]{2,3})\b", r"\2 \1"),  # Avanti
        (r"^Chol Ester", "CE"),
        (r"^[Ll]yso[ -]?(?=P)", "L"),
        (r"^(L?PC) ae? C(?<=ae C)", r"\1 O-"),  # Biocrates
        (r"^(L?PC) aa? C", r"\1 "),
        (r"^SM C(?=[0-9]+:)", "SM d18:1/"),
        (r"^SM ?\(OH\) C(?=[0-9]+:)", "SM t18:1/"),
        (r"^(?:AC|ACar|AcCa|[Aa]cylcarnitine)(?=[ (]+[0-9])", "CAR"),
        (r"(?<![0-9])((?:1?[0-9]|2[0-4]):[0-9](?:;O[0-9]?)?),? (?=[12]?[0-9]:[0-9])", r"\1_"),
        (r"(?<=[dt][0-9]{2}:[0-9])_", "/"),
        (r"^[0-9C]+:.*", ""),  # C18:1 is a fatty acid to some, and a carnitine to others
    )
)
_END_OF_NAME = re.compile(r"[ |\[+_;]|(?<=[0-9)])[(-]|$")
_TWO_PART_TG = re.compile(r"^(TA?G)[ (]*([0-9]+):([0-9]+)_([3-9][0-9]):([0-9]+)\)?(?![_/0-9])")
# Names one of the chains that the sum before it already holds.
_FRAGMENT = re.compile(r"(?:NL[ :-]*|\[-|[-_/]FA ?)[0-9]+:[0-9]+")
_LONGEST_ACYL = 26
_CLASSES = {"SE 27:1": "CE"}
_parsing = threading.Lock()  # the parser keeps its state in itself


@dataclass(frozen=True)
class Lipid:
    lipid_class: str  # PC; ethers are apart, as PC-O and PC-P
    category: str  # of LIPID MAPS: FA, GL, GP, SP, ST and so on
    carbons: int  # in all chains
    double_bonds: int  # in all chains, with the vinyl ether's of a plasmalogen
    label: str  # the heavy isotopes, such as d7; empty for a natural lipid
    species: str  # the sum composition, spelled one way: PC 34:1

    @property
    def head_group(self) -> str:
        """The class, with its ethers."""
        return self.lipid_class.removesuffix("-O").removesuffix("-P")


@lru_cache(maxsize=100_000)
def parse_lipid(name: str) -> Lipid | None:
    """None unless the name has a class and chains. Remarks after them, such as adducts, may stay.

    Of alternatives, as in `PC 34:1|PC 16:0_18:1`, the first counts.
    """
    if not _CHAIN.search(name):
        return None
    name = name.strip()[:_LONGEST_NAME].partition("|")[0]
    label = found[1].replace("D", "d") if (found := _LABEL.search(name)) else ""
    name = _LABEL.sub("", name).strip(" -")
    for pattern, replacement in _SPELLINGS:
        name = pattern.sub(replacement, name)
    name = _TWO_PART_TG.sub(_summed, name)
    if not (first := _CHAIN.search(name)):
        return None
    # The longest beginning that is a name, so long as no chain is cut off.
    chains = re.match(r"[^ \[]*", name[first.start() :])
    shortest = first.start() + max(c.end() for c in _CHAIN.finditer(chains[0] if chains else ""))
    ends = [end.start() for end in _END_OF_NAME.finditer(name, shortest)]
    lipid = next(filter(None, (_parsed(name[:end], label) for end in reversed(ends))), None)
    if lipid and lipid.category == "ST" and not lipid.carbons:  # the grammars count no rings
        lipid = replace(lipid, carbons=int(first[1]), double_bonds=int(first[2]))
    return lipid if lipid and _is_whole(lipid, name) else None


def _is_whole(lipid: Lipid, name: str) -> bool:
    """Whether its carbons are those of all chains. The grammars pass over some, and a remark may
    hold one more, or spell out the sum."""
    first, *others = [int(c) for c, _ in _CHAIN.findall(_FRAGMENT.sub("", name))] or [0]
    if re.fullmatch(r"SM|(?!L).*Cer", lipid.lipid_class) and not others and ";O" not in name:
        return lipid.carbons > _LONGEST_ACYL  # SM(16:0) leaves its base unsaid
    is_ester = lipid.lipid_class == "CE" and name.startswith("SE")
    return lipid.carbons >= first + sum(others) or (
        lipid.carbons == sum(others) and (lipid.carbons == first or is_ester)
    )


def _summed(name: re.Match[str]) -> str:
    """One chain and the sum of the other two, as a neutral loss tells them."""
    return f"TG {int(name[2]) + int(name[4])}:{int(name[3]) + int(name[5])}"


def _parsed(name: str, label: str) -> Lipid | None:
    from pygoslin.domain.LipidExceptions import LipidException
    from pygoslin.domain.LipidLevel import LipidLevel

    try:
        with _parsing:
            found = _parser().parse(name)
        found.adduct = None
        lipid_class = found.get_extended_class()
        species = found.get_lipid_string(LipidLevel.SPECIES)
    except LipidException:
        return None
    if lipid_class in _CLASSES:
        species = species.replace(f"{lipid_class}/", f"{_CLASSES[lipid_class]} ")
    chains = found.lipid.info
    bonds = chains.double_bonds
    return Lipid(
        _CLASSES.get(lipid_class, lipid_class),
        found.get_lipid_string(LipidLevel.CATEGORY),
        chains.num_carbon,
        bonds if isinstance(bonds, int) else len(bonds),
        label,
        species,
    )


@cache
def _parser() -> Any:
    from pygoslin.parser.Parser import LipidParser

    return LipidParser()
