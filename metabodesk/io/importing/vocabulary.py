"""The words that labs use in headers and for kinds of injection."""

import re
from collections.abc import Collection, Sequence
from unicodedata import normalize

_NOT_LETTERS = re.compile(r"[^\w\n]+|_")
_ASCII_SIGNS = dict.fromkeys(code for code in range(128) if _NOT_LETTERS.match(chr(code)))
_NUMBERS = re.compile("[0-9]+")
_ZEROS = str.maketrans("123456789", "0" * 9)
_WRAPPER = re.compile(
    r"attribute_(.+)|(?:factor value|characteristics|parameter value) ?\[(.+)\]", re.IGNORECASE
)


def key(header: str) -> str:
    """A header without case, spaces and punctuation: `Injection Order` is `injectionorder`."""
    return _NOT_LETTERS.sub("", normalize("NFKC", header).casefold())


def keys_of(headers: Sequence[str]) -> list[str]:
    """`key` of many cells at once. None holds a line break."""
    text = normalize("NFKC", "\n".join(headers)).casefold()
    text = text.translate(_ASCII_SIGNS) if text.isascii() else _NOT_LETTERS.sub("", text)
    return text.split("\n")[: len(headers)]


def bare(header: str) -> str:
    """Without GNPS's `ATTRIBUTE_` and ISA-Tab's `Factor Value[...]`."""
    wrapped = _WRAPPER.fullmatch(header) if len(header) > 10 else None
    return (wrapped[1] or wrapped[2]) if wrapped else header


def numbered_stem(header: str) -> str:
    """What `M7` and `M12` have in common; empty for a header without a number."""
    return stem if "0" in (stem := _NUMBERS.sub("0", header)) else ""


def unnumbered(headers: Collection[str]) -> list[str]:
    """Many headers at once, with 0 for each number. Thousands of names share a few of these."""
    text = "\n".join(headers).translate(_ZEROS)  # several times faster than a pattern
    while "00" in text:
        text = text.replace("00", "0")
    return text.split("\n")[: len(headers)]


def is_count(names: Sequence[str]) -> bool:
    """Whether these are row numbers, from 0 or from 1."""
    return any(all(name == str(n) for n, name in enumerate(names, first)) for first in (0, 1))


def _keys(text: str) -> tuple[str, ...]:
    return tuple(text.split())


# In each list the better word comes first.
SAMPLE_IDS = _keys(
    "filename samplefilename datafile datafilename rawfile file sampleid sample samples samplename "
    "samplenames parentsamplename injectionid injectionname replicatename analysisid "
    "clientidentifier sampleidentification sampleidentifier"
)
FEATURE_IDS = _keys(
    "featureid feature features rowid alignmentid variable variableid variablemetadata peakid "
    "chemid compid compoundid metaboliteid peak peaks"
)
ANY_IDS = _keys("id ids identifier rownames")
ROW_NUMBERS = _keys("no nr idx index row rownumber unnamed0 number")

SAMPLE_SPELLINGS = {
    "type": _keys("type sampletype filetype injectiontype runtype samplerole role qctype"),
    "batch": _keys(
        "batch batchid batchno batchnr batchnumber batchname batches correctionbatch "
        "analyticalbatch runbatch"
    ),
    "order": _keys(
        "order injectionorder runorder injorder acquisitionorder analyticalorder analysisorder "
        "injectionnumber injectionno injno injectionindex injectionsequence runindex runnumber "
        "sequenceorder sampleorder injection"
    ),
    "group": _keys(
        "group class groups classes samplegroup sampleclass groupname classname groupid classid"
    ),
    "subject": _keys("subject subjectid"),
    "time": _keys("time"),
}
ANIMALS = _keys("mouse rat pig cow dog sheep horse")
# These serve where nothing better is found, and keep their own name too: a recipe may use it.
STAND_INS = {
    "batch": _keys("plate plateid plateno platenumber platebarcode runday"),
    "group": _keys(
        "groupdesc groupdescription experimentalgroup studygroup treatmentgroup condition "
        "biologicalgroup phenotype treatment diagnosis label labels factor groupnumber"
    ),
    "subject": _keys(
        "patient patientid participant participantid individual individualid donor donorid "
        "animal animalid animalno animalnumber mouse mouseid mouseno mousenumber rat ratid "
        "volunteer volunteerid person personid sourcesample pig cow dog sheep horse"
    ),
    "time": _keys("timepoint timepoints visit"),
}
ACQUISITION_TIMES = _keys(
    "acquiredtime acquisitiontime acquisitiondatetime acqdatetime acqtime acquired injectiontime "
    "injectiondatetime runstartdate runtime starttime starttimestamp timestamp datetime "
    "acquisitiondate acqdate injectiondate analysistime analysisdate rundate measurementtime "
    "dateacquired"
)
COVARIATES = _keys(
    "age ageyears sex gender bmi weight weightg weightkg weightmg bodyweight sampleweight height "
    "dose day week replicate rep volume injectionvolume injvol dilution dilutionfactor amount "
    "sampleamount osmolality specificgravity cellcount well vial position pair block site cohort "
    "outcome status genotype disease case smoker smoking qc isqc isblank"
)
SAMPLE_WORDS = frozenset(
    ACQUISITION_TIMES + COVARIATES + sum([*SAMPLE_SPELLINGS.values(), *STAND_INS.values()], ())
)

FEATURE_SPELLINGS = {
    "mz": _keys(
        "mz rowmz mzmed averagemz mzmeas masstocharge expmasstocharge precursormz pepmass meanmz "
        "medianmz medmz mzmean mzvalue bucketmz moverz moverzquant quantmass quantmz "
        "referencemz mass"
    ),
    "rt": _keys(
        "rt rtmin rtinmin rtminutes rtmins retentiontimemin retentiontimeminutes averagertmin "
        "averagert rowretentiontime rtime medrt retentiontime rettime rtmed rts rtsec rtseconds "
        "retentiontimes retentiontimesec retentiontimeseconds retentiontimeinseconds meanrt"
    ),
    "name": _keys(
        "name metabolitename compoundname metaboliteidentification chemicalname biochemical "
        "moleculename lipidname featurename metabolite metabolites compound compounds molecule "
        "lipid analyte rowidentitymainid rowidentity annotation identification"
    ),
    "confidence": _keys(
        "confidence confidencelevel reliability msilevel identificationlevel annotationlevel "
        "idlevel schymanskilevel"
    ),
    "internal_standard": _keys("internalstandard"),
}
FEATURE_FIGURES = _keys(
    "mzmin mzmax rtmax npeaks ri retentionindex ccs charge mw calcmw molecularweight neutralmass "
    "neutralmassda exactmass monoisotopicmass mmeas ppm score formula molecularformula adduct "
    "adducts isotopes pcgroup hmdb hmdbid kegg keggid cas pubchem pubchemid pubchemcid cid chebi "
    "inchikey smiles "
    "fill snaverage mode ionmode polarity pathway superpathway subpathway chemicalclass"
)
SUMMARIES = _keys(
    "mean average avg median sd stdev std rsd cv qcrsd rsdqc qccv cvqc total sum min max "
    "maxintensity pvalue qvalue padj fdr foldchange fc log2fc vip lod loq lloq uloq"
)
INTENSITIES = _keys("area peakarea intensity peakintensity height peakheight abundance response")
# What a peak table reports of each peak. None of them is the name of a sample or a compound.
MEASURES = frozenset(
    INTENSITIES
    + FEATURE_SPELLINGS["rt"]
    + FEATURE_SPELLINGS["mz"]
    + _keys(
        "fwhm width peakwidth widthat sn snr signalnoise signaltonoise conc concentration amount "
        "calcamt calcconc finalconc quantity value signal arearatio responseratio istdarea isarea "
        "accuracy starttime endtime symmetry qvalue trace"
    )
)
EITHER_SIDE = frozenset(_keys("name class type label mass annotation"))
FEATURE_NAMES = frozenset(FEATURE_IDS + FEATURE_SPELLINGS["name"]) - EITHER_SIDE
REMARKS = _keys("comment comments note notes remark remarks description")
FEATURE_WORDS = frozenset(FEATURE_FIGURES + sum(FEATURE_SPELLINGS.values(), ()))

_QC = (
    r"(?:pool(?:ed)?|[tbp]|study|intrastudy)?qcs?(?:pool(?:ed)?|sample)?|qualitycontrol(?:sample)?"
)
_BLANK = r"(?!.*(?:non|not))[a-z]*(?:blanks?|blk)(?:sample)?"
_REFERENCE = r"nist|srm|ltr|biorec[a-z]*"  # not pooled from the study
_QC_LEVELS = r"[hml]qc|lloqqc|qc(low|mid|med|high|level)[0-9]*|(low|mid|med|high)qc"
_QC_LEVEL_IN_NAME = re.compile(rf"(?i)(?<![a-z])({_QC_LEVELS})(?![a-z])")
_HINT = re.compile("qc|pool|quality|blank|blk|nist|srm|ltr|biorec", re.IGNORECASE)
_CLEAR_TYPES = {"qc": rf"{_QC}|(?:study)?pool(?:ed)?(?:sample)?", "blank": _BLANK}
KNOWN_CONTROL = "known control"  # the bare word may name a group of the study
_DECLARED_TYPES = {
    "calibrant": r"(?:std)?cal(?:ibra.*|std|standard)?",
    "control": key(KNOWN_CONTROL),
    "dilution": r"dilut.*|[dr]qc|linearity.*",
    "reference": (
        r"ref(?:erence)?(?:material|sample)?|.*reference.*|validat(?:e|ion).*|standards?|std.*|"
        r"nist.*|srm.*|ltr|sst|sys(?:tem)?(?:suitability|qc)|conditioning.*|"
        r"equilibrat.*|[ce]qc|qccond.*"
    ),
    "blank": r".*blank.*|wash|solvent",
    "qc": r"qc.*|.*qc|sr|.*qualitycontrol.*|.*pool.*",
    "sample": r"(?:study|biological|experimental)?samples?|spl|unknown|unk|subject|study|assay",
}


def clear_type(word: str) -> str | None:
    """`qc` or `blank` for a word that can mean nothing else, in whatever column it stands."""
    if not _HINT.search(word):
        return None
    # R and pandas number what repeats, as in BLANK.2.
    return _first_match(key(re.sub(r"\.[0-9]+$", "", word)), _CLEAR_TYPES)


def declared_type(word: str) -> str | None:
    """The type that a word means in a column of types."""
    return clear_type(word) or _first_match(key(word).rstrip("0123456789"), _DECLARED_TYPES)


def declared_types(words: Collection[str]) -> dict[str, str | None]:
    """The types of all the words in one column. Drift is fitted to QCs of one material only."""
    kinds = {word: declared_type(word) for word in words}
    qcs = {word: key(word) for word, kind in kinds.items() if kind == "qc"}
    # A batch QC is extracted with the samples; a technical QC is one extract, injected again.
    if {"bqc", "pqc", "pooledqc"} & {*qcs.values()}:
        kinds |= {word: "reference" for word, short in qcs.items() if short == "tqc"}
    if len(qcs) > 1:
        kinds |= {word: "control" for word, short in qcs.items() if re.fullmatch(_QC_LEVELS, short)}
    if "calibrant" in kinds.values():  # elsewhere, the controls are a group of the study
        kinds |= {word: "control" for word in words if key(word) == "control"}
    return kinds


def qc_word(name: str) -> str:
    """Which kind of QC a name such as `QC_low_2` or `018_TQC` stands for."""
    joined = re.sub(
        r"(?i)(qc)[\W_]+(?=low|mid|med|high)|(low|mid|med|high)[\W_]+(?=qc)", r"\1\2", name
    )
    found = _QC_LEVEL_IN_NAME.search(joined) or re.search(r"(?i)(?<![a-z])([tbp]qc)", name)
    return found[1] if found else "QC"


def type_in_name(name: str) -> str | None:
    """The type in a name such as `QC_03`, `Blank1` or `neg_PooledQC-2.raw`."""
    if not _HINT.search(name):
        return None
    words = [word.casefold() for word in re.findall(r"[^\W\d_]+", name)]
    # A pool of cases or of controls is a study sample.
    found = {
        clear_type(w) for place, w in enumerate(words) if "pool" not in w or "qc" in w or not place
    }
    if "blank" in found:
        return "blank"
    # System checks and dilutions are called QC too, but a drift must not be fitted to them.
    if "qc" in found or any(word.endswith("qc") for word in words):
        if any(re.fullmatch("[dr]qc|dil(?:ution)?", w) for w in words) or re.search(
            "[0-9] ?%", name
        ):
            return "dilution"
        special = r"(?:auto|sys|[ce])qc|cond(?:itioning)?|sst"
        if any(re.fullmatch(special, word) for word in words):
            return "reference"
    if "qc" in found or _QC_LEVEL_IN_NAME.search(name):
        return "qc"
    return "reference" if words and re.fullmatch(_REFERENCE, words[0]) else None


def _first_match(word: str, patterns: dict[str, str]) -> str | None:
    return next((name for name, pattern in patterns.items() if re.fullmatch(pattern, word)), None)


def best(keys: dict[str, int], words: tuple[str, ...]) -> int | None:
    """The place of the first of `words` that is among `keys`."""
    return next((keys[word] for word in words if word in keys), None)
