"""How people write a compound's name or id, reduced to keys that are equal for one compound."""

import re
from dataclasses import dataclass
from functools import lru_cache
from unicodedata import normalize

_LONGEST_NAME = 300
_LETTERS = str.maketrans(
    {
        **{"\u03b1": "alpha", "β": "beta", "\u03b3": "gamma", "δ": "delta", "ε": "epsilon"},
        **{"ω": "omega", "π": "pi", "τ": "tau"},
        **dict.fromkeys("\u2010\u2011\u2012–—−", "-"),
        **dict.fromkeys("\u2032’\u2018`", "'"),
    }
)
RESIDUES = {
    **{"Ala": "alanyl", "Arg": "arginyl", "Asn": "asparaginyl", "Asp": "aspartyl"},
    **{"Cys": "cysteinyl", "Gln": "glutaminyl", "Glu": "glutamyl", "Gly": "glycyl"},
    **{"His": "histidyl", "Ile": "isoleucyl", "Leu": "leucyl", "Lys": "lysyl"},
    **{"Met": "methionyl", "Phe": "phenylalanyl", "Pro": "prolyl", "Ser": "seryl"},
    **{"Thr": "threonyl", "Trp": "tryptophyl", "Tyr": "tyrosyl", "Val": "valyl"},
}
AMINO_ACIDS = {
    **{"Ala": "alanine", "Arg": "arginine", "Asn": "asparagine", "Asp": "aspartate"},
    **{"Cys": "cysteine", "Gln": "glutamine", "Glu": "glutamate", "Gly": "glycine"},
    **{"His": "histidine", "Ile": "isoleucine", "Leu": "leucine", "Lys": "lysine"},
    **{"Met": "methionine", "Phe": "phenylalanine", "Pro": "proline", "Ser": "serine"},
    **{"Thr": "threonine", "Trp": "tryptophan", "Tyr": "tyrosine", "Val": "valine"},
}
# A mass spectrometer does not tell mirror images apart. Names with several centres keep them,
# since there one changed centre makes another compound.
_MIRROR = re.compile(
    r"^(?:\((?:[RS]|R,R|S,S|RS|[-+±]|\+/?-)\)-?)+"
    r"|^\([23][RS]\)-(?=[0-9][^(]*$)"
    r"|^(?:alpha|beta)-(?=[DL]-(?:glucose|galactose|mannose|fructose|fucose|ribose|xylose))"
    r"|(?:^|(?<=[-(\[])|(?<=yl ))(?:DL|D,L|[DL])(?:-|(?=\([-+]\)))(?:\([-+]\)-?)?(?=.{3})",
    re.IGNORECASE,
)
# Methyl hippurate is an ester, and methylhippuric acid is not.
_ESTER = re.compile(
    r"^((?:mono|di|tri|iso)?(?:meth|eth|prop|but|phen|benz)yl) (?=\S*(?<!sulf|osph)ate$)"
)
_BEFORE_JOINING = tuple(
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"^p(ara)?-", "4-"),
        (r"^m(eta)?-", "3-"),
        (r"^ortho-|^o-(?=hydroxy|amino|chloro|nitro|methoxy|cresol|coumar|tyros|tolu)", "2-"),
        (r"(?<=[0-9'])[-,. ]+(?=[0-9])", ","),
    )
)
_PUNCTUATION = re.compile(r"[^\w,:'+/;~]|_|(?<![0-9']),|,(?![0-9])")
_SPELLINGS = {
    **{"sulph": "sulf", "keto": "oxo", "coenzymea": "coa", "eicos": "icos"},
    **{"butyryl": "butanoyl", "butyrate": "butanoate", "valeryl": "pentanoyl"},
    **{"propionyl": "propanoyl", "propionate": "propanoate", "valerate": "pentanoate"},
    **{"benzeneacetate": "phenylacetate"},
}
_SPELLED = re.compile("|".join(_SPELLINGS))
_GREEK_PLACE = re.compile(r"^(alpha|beta|gamma)(?=(hydroxy|oxo|amino)[a-z]*ate$)")
_PLACES = {"alpha": "2", "beta": "3", "gamma": "4"}


def without_handedness(name: str) -> str:
    return _MIRROR.sub("", name)


@lru_cache(maxsize=50_000)
def name_key(name: str) -> str:
    """Equal for acid and anion, D and L, Greek letters and their names, and any punctuation."""
    text = without_handedness(_plain(name).casefold().translate(_LETTERS))
    text = _ESTER.sub(r"\1~", text)
    for pattern, replacement in _BEFORE_JOINING:
        text = pattern.sub(replacement, text)
    text = _PUNCTUATION.sub("", text).replace("icacid", "ate")
    text = _SPELLED.sub(lambda found: _SPELLINGS[found[0]], text)
    if text.endswith("ylcarnitine") and not text.startswith(("oc", "ol", "ox")):
        text = text.removeprefix("o")
    return _GREEK_PLACE.sub(lambda found: _PLACES[found[1]], text)


def _plain(name: str) -> str:
    return " ".join(normalize("NFKC", name[:_LONGEST_NAME]).translate(_LETTERS).split())


DATABASES = ("inchikey", "hmdb", "kegg", "chebi", "pubchem")
_ANY_ID = re.compile(
    r"(?:INCHIKEY=)?(?P<inchikey>[A-Z]{14}-[A-Z]{8})[SN]A(?:-[A-Z])?"
    r"|(?:HMDB:)?HMDB:?0*(?P<hmdb>[0-9]{1,7})"
    r"|(?:CPD:|KEGG:)?(?P<kegg>[CDG][0-9]{5})"
    r"|CHEBI[:_ ]?(?P<chebi>[0-9]{1,7})"
    r"|(?:CID|PUBCHEM)[:_ ]?(?P<pubchem>[0-9]{1,10})"
)


def id_key(text: str, database: str = "") -> str:
    """`hmdb:94` for HMDB00094; empty if it is no id. A bare number needs its `database`."""
    text = text.strip().upper()
    if database in ("chebi", "pubchem") and text.isdecimal():
        return f"{database}:{text}"
    found = _ANY_ID.fullmatch(text)
    return f"{found.lastgroup}:{found[found.lastindex or 0]}" if found else ""


# What tools and people add to a name, which says nothing of the compound.
_NOTES = re.compile(
    r"""
    ^(?:(?:M|F|FT|ID|V|X)[0-9]+[ _]+|[0-9]{3,}_|[A-Z]{1,6}[-_]?[0-9]{3,}[.0-9]*\ )
    | [\s_,;-]*[\[(]?(?<![A-Za-z0-9])[1-3]?M\s?(?:[-+]\s?[0-9]?[A-Z]\w*\s?)+[\])]?[1-3]?[-+]?$
    | \s*\[M\][1-3]?[-+]$
    | [\s_(\[-]+(?i:pos|neg|positive|negative|hilic|rp|c18|esi[-+]|major|minor|bp|mp)[)\]]?$
    | [\s_,;(\[-]+(?:[1-9]\s?-?)?(?:TMS|TBDMS|(?i:meox|mox)[12]?)(?:\ derivative)?[)\]]?$
    | \s*\([1-9]MEOX\)$
    | (?<=\D{4})_[0-9]{1,2}$
    | \s*@\s*[0-9.]+$
    | \*+$
    """,
    re.VERBOSE,
)
_SALT = re.compile(
    r"[ ,(]+(?:(?:mono|di|tri|hemi)?(?:sodium|potassium|calcium|lithium|ammonium|magnesium) salt"
    r"|(?:mono|di)?hydro(?:chlor|brom)ide|HCl|(?:mono|di|tri|hemi)?hydrate|anion)\)?$"
    r"|^(?:mono|di|tri)?(?:sodium|potassium|calcium|lithium|ammonium) (?=.*ate$)",
    re.IGNORECASE,
)
_ISOMER = re.compile(
    r"[ _,(\[-]+(?:(?:and/or|and|or) )?isomers?(?:[ _]?(?:[0-9]{1,2}|[A-Z]|I{1,3}))?[)\]]?$"
    r"|^isomer of ",
    re.IGNORECASE,
)
_ALTERNATIVES = re.compile(r"\s*(?:[/|;]| or | \+ | \([^()]*\)$)\s*")


@dataclass(frozen=True)
class WrittenName:
    forms: tuple[str, ...]  # as it was written, then with one remark after another taken off
    is_isomer: bool  # it says that it may be another compound of that formula

    @property
    def bare(self) -> str:
        return self.forms[-1]

    @property
    def alternatives(self) -> list[str]:
        """The names in `leucine/isoleucine`, or that before a remark in brackets."""
        return [part for part in _ALTERNATIVES.split(self.bare) if len(part) > 3]


@lru_cache(maxsize=50_000)
def read_name(name: str) -> WrittenName:
    forms, is_isomer = [AMINO_ACIDS.get(name.strip()) or _plain(name)], False
    while True:
        found = ((p, p.sub("", forms[-1], 1).strip()) for p in (_NOTES, _SALT, _ISOMER))
        pattern, shorter = next((f for f in found if f[1] and f[1] != forms[-1]), (None, ""))
        if pattern is None:
            return WrittenName(tuple(forms), is_isomer)
        forms.append(shorter)
        is_isomer |= pattern is _ISOMER
