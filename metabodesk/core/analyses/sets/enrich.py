"""Tests pathways, classes and other sets of compounds."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np
import pandas as pd

from metabodesk.core.analyses.sets.contrasts import FeatureSets, OfContrasts
from metabodesk.core.analyses.sets.membership import (
    Listed,
    Measured,
    Membership,
    class_sets,
    pathway_sets,
)
from metabodesk.core.analyses.sets.set_tests import (
    correlated_test,
    error_directions,
    over_representation,
)
from metabodesk.core.analyses.univariate.findings import Comparison, Contrast
from metabodesk.core.compounds.gmt import gmt_sets, read_gmt
from metabodesk.core.compounds.identities import texts_of
from metabodesk.core.compounds.library import SOURCES, VERSION, organisms
from metabodesk.core.compounds.masses import (
    Polarity,
    feature_mz,
    polarity_parameter,
    ppm_parameter,
    search_masses,
)
from metabodesk.core.errors import NotApplicable
from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Ints
from metabodesk.core.numerics.inference.multiple_testing import adjust
from metabodesk.core.recipe.analysis import AnalysisContext, AnalysisResult
from metabodesk.core.recipe.named_files import named_file
from metabodesk.core.recipe.parameters import Picks, param
from metabodesk.core.study.feature_columns import feature_texts
from metabodesk.core.study.study import Study
from metabodesk.core.wording import count, listing, suggestion

_CAMERA = "Wu D and Smyth GK (2012) Nucleic Acids Res 40:e133"
_METHOD_SOURCES = {
    "correlated": (_CAMERA,),
    "ora": (),
    "mummichog": ("Li S et al. (2013) PLoS Comput Biol 9:e1003123", _CAMERA),
}
_SHIPPED = ("pathways", "classes")
_FEWEST_OTHERS = 3  # compounds outside a set, to compare it with


@dataclass(frozen=True, eq=False)
class TestedSets:
    contrast: Contrast
    table: pd.DataFrame  # by set, the smallest p first
    features: dict[str, tuple[str, ...]]  # of each set: all that measure one of its compounds
    counted: dict[str, tuple[str, ...]]  # likewise those that stood for the compounds
    copies: Ints  # for each feature, the first with the same values
    background: int
    used: int  # the features of the background's compounds


@dataclass(frozen=True, eq=False)
class Enrichment:
    by_contrast: dict[str, TestedSets]  # the main one first
    q_limit: float

    @property
    def main(self) -> TestedSets:
        return next(iter(self.by_contrast.values()))


@dataclass(frozen=True, kw_only=True)
class Enrich(OfContrasts):
    """Finds the pathways or classes whose compounds changed more than the other measured ones.

    It takes every contrast of the recipe's tests, and so their subjects and covariates. Each
    compound counts once. The default test allows for correlation among a set's members.
    """

    kind: ClassVar = "enrich"
    title: ClassVar = "Enrichment"
    citations: ClassVar[tuple[str, ...]] = (_CAMERA, *SOURCES)

    sets: str = param(
        "pathways",
        "Sets",
        "pathways, classes, a feature column, or a file whose name ends in .gmt.",
        picks=Picks.FEATURE_COLUMN,
    )
    organism: str = param(
        "Homo sapiens",
        "Organism",
        "Whose pathways. Human ones are by far the most complete.",
        picks=Picks.OFFERED,
        when={"sets": ("pathways",)},
    )
    method: Literal["correlated", "ora", "mummichog"] = param(
        "correlated",
        "Test",
        "Over-representation (ora) counts hits and ignores correlation. mummichog needs only m/z.",
    )
    ppm: float = ppm_parameter(when={"method": ("mummichog",)})
    polarity: Polarity = polarity_parameter(when={"method": ("mummichog",)})
    min_size: int = param(
        3, "Fewest compounds", "A set needs this many measured ones.", low=1, advanced=True
    )
    q_limit: float = param(0.05, "Highest q", "Of an enriched set.", low=0, high=1, advanced=True)
    gmt_name: str = param("", "GMT file", "The file that the sets were read from.", stored=True)
    gmt: tuple[str, ...] = param((), "GMT lines", "Filled when the file is read.", stored=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.sets.lower().endswith(".gmt") and self.sets != self.gmt_name:
            path = named_file(self.sets)
            stored = {"gmt": read_gmt(path), "gmt_name": path.name, "sets": path.name}
            for name, value in stored.items():
                object.__setattr__(self, name, value)
        library_sources = SOURCES if self._uses_library else ()
        object.__setattr__(self, "citations", (*_METHOD_SOURCES[self.method], *library_sources))

    @property
    def _uses_library(self) -> bool:
        return self.sets in (*_SHIPPED, self.gmt_name)

    def offered(self, name: str) -> Sequence[str]:
        lists = {"sets": lambda: [*_SHIPPED, *filter(None, [self.gmt_name])], "organism": organisms}
        return lists[name]() if name in lists else ()

    def run(self, study: Study, context: AnalysisContext) -> AnalysisResult:
        contrasts, found, refusals = self.chosen_contrasts(context), {}, []
        membership, adducts = self._membership(study)
        for place, (name, (comparison, contrast)) in enumerate(contrasts.items()):
            context.progress(place / len(contrasts))
            try:
                found[name] = self._tested(membership, comparison, contrast)
            except NotApplicable as error:
                refusals.append(error)
        if not found:
            raise refusals[0]
        enrichment = Enrichment(found, self.q_limit)
        (name, main), *others = found.items()
        tables = {"": main.table}
        if others:
            parts = [each.table.assign(contrast=name) for name, each in others]
            tables["contrasts"] = pd.concat(parts)[["contrast", *main.table.columns]]
        noun = "formula" if adducts else "compound"
        usable = (
            f"{main.used:,} of {count(len(study.features), 'feature')} could be used, as a "
            f"background of {count(main.background, noun)}."
        )
        enriched = (main.table["q"] <= self.q_limit).sum()
        return AnalysisResult(
            outcome=f"{name}: {enriched:,} of {count(len(main.table), 'set')} enriched",
            remark=usable,
            tables=tables,
            warnings=self._warnings(main),
            diagnostics=(enrichment, FeatureSets(_all_features(found.values()))),
            sentence=" ".join([self._first_sentence(name, adducts), usable, self._last_sentence()]),
        )

    def _membership(self, study: Study) -> tuple[Membership, list[str]]:
        """And the adducts, if it goes by masses."""
        measured, by_mass = Measured(study), self.method == "mummichog"
        if by_mass and np.isnan(feature_mz(study.features)).all():
            raise NotApplicable("The features have no m/z values. Choose another test.")
        sets: dict[str, Listed]
        if self.sets == "pathways":
            sets = pathway_sets(self.organism)
        elif self.sets == "classes" and by_mass:
            sets = class_sets()
        elif self.sets == "classes":
            given = zip(
                texts_of(study.features, "compound_class"), measured.identities, strict=True
            )
            sets = measured.by_values(own or found.compound_class for own, found in given)
        elif self.sets == self.gmt_name:
            sets = measured.by_names(gmt_sets(self.gmt))
        elif by_mass:
            raise NotApplicable("A test by mass needs pathways, classes or a GMT file as its sets.")
        elif self.sets in study.features:
            sets = measured.by_values(feature_texts(study, self.sets))
        else:
            known = [*self.offered("sets"), *study.features.columns]
            raise NotApplicable(
                f"No sets or feature column '{self.sets}'. {suggestion(self.sets, known)}"
            )
        if not by_mass:
            return measured.with_sets(sets, among_all=not self._uses_library), []
        search = search_masses(study, self.ppm, self.polarity)
        return measured.by_masses(sets, search), search.adducts

    def _tested(
        self, membership: Membership, comparison: Comparison, contrast: Contrast
    ) -> TestedSets:
        table, ids = contrast.table, contrast.table.index.to_numpy(object)
        p, effect = table["p"].to_numpy(), table[contrast.effect].to_numpy()
        is_tested, copies = (~np.isnan(p)).tolist(), comparison.cohort.copies.tolist()
        rows = {c: [row for row in own if is_tested[row]] for c, own in membership.features.items()}
        # Compounds with the very same values are one measurement.
        standing = {compound: copies[own[0]] for compound, own in rows.items() if own}
        columns = np.unique(np.array(list(standing.values()), int))
        groups = self._grouped(membership, standing, len(columns))
        members = np.zeros((len(groups), len(columns)), bool)
        for row, own in zip(members, groups, strict=True):
            row[np.searchsorted(columns, own)] = True
        hits, sizes = contrast.hits[columns], members.sum(1)
        figures: dict[str, Any] = {"size": sizes}
        if self.method == "ora":
            figures["p"] = over_representation(members, hits)
        else:
            is_signed = len(contrast.design.hypothesis) == 1
            signs = np.sign(np.nan_to_num(effect[columns])) if is_signed else None
            errors = error_directions(comparison, contrast, columns)
            test = correlated_test(members, p[columns], signs, errors)
            figures["p"] = test.p
            sides = np.array(["mixed" * is_signed, "up", "down"])
            figures["direction"] = sides[test.side.astype(int)]
        figures["q"] = adjust(figures["p"])
        figures |= {"hits": (members & hits).sum(1), "expected_hits": sizes * hits.mean()}
        known = members & ~np.isnan(effect[columns])
        figures[f"mean_{contrast.effect}"] = nanstats.ratio(
            known @ np.nan_to_num(effect[columns]), known.sum(1)
        )
        if self.method != "ora":
            figures["correlation"] = test.correlation
        names = [same[0] for same in groups.values()]
        measured = {name: [c for c in membership.measured(name) if c in standing] for name in names}
        figures |= {
            "listed": [len(membership.sets[name].compounds) for name in names],
            "source": [membership.sets[name].source or self.sets for name in names],
            "same_compounds": ["; ".join(same[1:]) for same in groups.values()],
            "compounds": ["; ".join(sorted(measured[name])) for name in names],
        }
        result = pd.DataFrame(figures, pd.Index(names, name="set"))
        result = result.iloc[np.lexsort((names, np.log(result["p"] + 1e-300).round(9)))]
        features = {
            name: tuple(dict.fromkeys(ids[row] for c in measured[name] for row in rows[c]))
            for name in result.index
        }
        counted = {
            name: tuple({standing[c]: ids[rows[c][0]] for c in measured[name]}.values())
            for name in names
        }
        used = len({row for own in rows.values() for row in own})
        return TestedSets(
            contrast, result, features, counted, comparison.cohort.copies, len(columns), used
        )

    def _grouped(
        self, membership: Membership, standing: dict[str, int], total: int
    ) -> dict[tuple[int, ...], list[str]]:
        """Sets with the same measured compounds are one test, named after the smallest."""
        groups = defaultdict[tuple[int, ...], list[str]](list)
        for name in sorted(membership.sets, key=lambda n: (len(membership.sets[n].compounds), n)):
            own = {standing[c] for c in membership.measured(name) if c in standing}
            if self.min_size <= len(own) <= total - _FEWEST_OTHERS:
                groups[tuple(sorted(own))].append(name)
        if not groups:
            remedy = "Choose other sets."
            if self.method != "mummichog" and self.sets in _SHIPPED:
                remedy = "Choose other sets or, if the features have only m/z, the test by mass."
            raise NotApplicable(
                f"No set has {self.min_size} or more measured compounds, and others to compare "
                f"them with ({count(total, 'compound')} could be used). {remedy}"
            )
        return groups

    def _warnings(self, main: TestedSets) -> dict[str, str]:
        if self.method == "mummichog":
            return {"putative": "Members were assigned by mass alone, so they are putative."}
        if self.method == "correlated":
            return {}
        if not main.contrast.hits.any():
            return {"no_hits": "The test found no hits to count. The default test needs none."}
        return {
            "liberal": "Over-representation takes compounds to be independent, so its p is too "
            "small where they are correlated. The default test allows for that."
        }

    def _first_sentence(self, contrast: str, adducts: list[str]) -> str:
        sets = {
            "pathways": f"Pathways of {self.organism} from {VERSION}",
            "classes": f"Compound classes from {VERSION}",
            self.gmt_name: f"The sets in {self.gmt_name}, matched with {VERSION},",
        }.get(self.sets, f"The sets in the feature column '{self.sets}'")
        how = (
            "by over-representation of its hits (one-sided hypergeometric test)"
            if self.method == "ora"
            else "by a competitive test of the compounds' z-scores, for a common direction or any, "
            "that allows for their correlation"
        )
        said = f"{sets} were tested for enrichment in {contrast} {how}."
        if adducts:
            said += (
                f" Features were assigned to formulas by mass alone, within {self.ppm:g} ppm, as "
                f"{listing(adducts, 10)}."
            )
        return said

    def _last_sentence(self) -> str:
        best = "most usual adduct" if self.method == "mummichog" else "most complete feature"
        return (
            f"Each counted once, by its {best}. Sets needed "
            f"{self.min_size} measured members, those with the same ones were one test, and "
            "p-values were adjusted by the Benjamini-Hochberg method."
        )

    def sentence(self) -> str:
        return "Sets of compounds were tested for enrichment."


def _all_features(found: Iterable[TestedSets]) -> dict[str, tuple[str, ...]]:
    """Where contrasts tested different features of a set, the main one's."""
    return {name: own for each in reversed(list(found)) for name, own in each.features.items()}
