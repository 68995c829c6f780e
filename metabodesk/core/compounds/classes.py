"""A compound's class, from what its name ends in. Names that no rule knows have none."""

import re

from metabodesk.core.compounds.names import AMINO_ACIDS, RESIDUES, name_key

_AMINO_ACIDS = "|".join(AMINO_ACIDS.values())
_PLACES = r"(?:[0-9,']|n[0-9]?|o|cis|trans|allo|threo|alpha|beta|gamma|pi|tau)*"
_SMALL = rf"(?:{_PLACES}(?:di|tri)?(?:methyl|hydroxy|acetyl|formyl|deoxy|dihydro|succinyl))*"
_SUGARS = (
    "(?:gluc|fruct|mann|galact|rib|ribul|xyl|xylul|arabin|fuc|rhamn|erythr|sorb|sedoheptul|hex|"
    "pent|sucr|lact|malt|trehal|melibi|cellobi|raffin|melezit|maltotri|stachy)ose|"
    "(?:sorb|mann|galact|rib|arab|arabin|xyl|erythr|thre|myoinos|inos)itol|"
    "(?:gluc|galact|mann)osamine|neuraminate"
)
_NUCLEOSIDES = "adenosine|guanosine|inosine|xanthosine|cytidine|(?:pseudo)?uridine|thymidine"
_PHOSPHATE = r"[0-9,']*(?:cyclic)?(?:mono|di|tri|bis)?phosphate"
_RESIDUE, _CODE = "|".join(RESIDUES.values()), "|".join(RESIDUES).lower()
# Each must fit the whole key of the name. The first that fits counts.
_RULES = {
    "Acylcarnitines": r".*yl[0-9]*carnitine[0-9]*",
    "Acyl-CoAs": r".*ylcoa",
    "Glucuronides": r".*glucuron(?:os)?ide",
    "Bile acids": r".*(?:(?<!tri)chol|cholan24o|cholen24o)ate(?:[0-9]*sulfate)?",
    "Sulfates": r".*(?:ol|yl|one|phen)[0-9]*o?sulfate",
    "Peptides": rf"(?:gamma|beta)?(?:(?:{_RESIDUE}|tryptophanyl|histidinyl)+(?:nor)?"
    rf"(?:{_AMINO_ACIDS})|(?:{_CODE}){{2,}}(?:/ile)?)|(?:homo)?carnosine|anserine|glutathione",
    "Acylglycines": r".*(?:oyl|acetyl|crotonyl|tiglyl)glycine|[0-9]*(?:methyl|hydroxy)?hippurate",
    "N-acetyl amino acids": rf"n?(?:[0-9]|alpha)?acetyl(?:{_AMINO_ACIDS}|ornithine|aminoadipate)",
    "Amino acids": rf"{_SMALL}{_PLACES}(?:homo|nor)?(?:{_AMINO_ACIDS}|ornithine|citrulline|cystine"
    r"|cystathionine|sarcosine|taurine|aminoadipate|amino(?:iso)?butanoate|kynurenine)",
    "Nucleotides": rf"{_SMALL}(?:{_NUCLEOSIDES}){_PHOSPHATE}"
    r"|(?:[cd]|[0-9,']*cyclic)?[acgtuix][mdt]p",
    "Nucleosides": rf"{_SMALL}(?:5'?methylthio)?(?:{_NUCLEOSIDES})",
    "Nucleobases": rf"{_SMALL}(?:adenine|guanine|(?:hypo|para)?xanthine|urate|uracil"
    r"|cytosine|thymine|orotate|caffeine|theobromine|theophylline)",
    "Sugar phosphates": rf"{_SMALL}(?:{_SUGARS}){_PHOSPHATE}",
    "Sugars": rf"{_SMALL}(?:{_SUGARS})",
    "Sugar acids": r"(?:glucon|glucuron|galacton|galacturon|glucar|threon|erythron|glycer)ate",
    "Dicarboxylic acids": rf"{_SMALL}(?:[23]?oxo)?(?:ethyl|heptyl)?(?:oxal|malon|succin|glutar|adip"
    r"|pimel|suber|azela|sebac|fumar|mal|oxaloacet|tartr|tartar|itacon|[a-z]+anedio)ate",
    "Indoles": rf"{_SMALL}(?:[0-9]?methoxy)?(?:[0-9]?indole.*|tryptamine|serotonin|melatonin)",
    "Polyamines": rf"{_SMALL}(?:putrescine|spermidine|spermine|cadaverine|agmatine)",
}
_PATTERNS = {name: re.compile(rule) for name, rule in _RULES.items()}


def class_of(name: str) -> str:
    key = name_key(name)
    return next((found for found, pattern in _PATTERNS.items() if pattern.fullmatch(key)), "")
