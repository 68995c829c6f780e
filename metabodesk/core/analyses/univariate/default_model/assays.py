"""The default model of a study: each assay has its own run, detection limits and normalization."""

from collections.abc import Callable
from dataclasses import fields, replace
from typing import TypeVar

import numpy as np

from metabodesk.core.analyses.univariate.default_model.model import AssayModel
from metabodesk.core.analyses.univariate.findings import Design, Procedure
from metabodesk.core.analyses.univariate.observations import Observations, Units
from metabodesk.core.errors import NotApplicable
from metabodesk.core.numerics.arrays import Floats, Ints, Mask
from metabodesk.core.numerics.inference.estimates import Estimate, Significance
from metabodesk.core.progress import Progress
from metabodesk.core.study.derived import derived_features
from metabodesk.core.study.joining import split_assays

_FEWEST_UNITS = 3
T = TypeVar("T", Estimate, Significance)


class DefaultModel:
    """Answers as an AssayModel does, for the features of all assays. Each is fitted to the units
    that it has. Ratios and sums repeat other features, so those are fitted without them."""

    def __init__(
        self,
        cohort: Observations,
        units: Units,
        design: Design,
        wanted: int,
        groups: Ints,
        subjects: Ints,
        progress: Progress,
    ) -> None:
        study = cohort.study
        parts = split_assays(study) or {"": study}
        self._models: dict[str, AssayModel] = {}
        self._fits: list[tuple[AssayModel, Mask]] = []  # a later one's answers replace earlier ones
        is_derived = derived_features(study)
        for place, (name, part) in enumerate(parts.items()):
            own, stays = units.within(part.samples.index.get_indexer(study.samples.index))
            if len(own) < min(len(units), _FEWEST_UNITS):
                continue
            columns = study.features_of(name) if name else np.ones(len(is_derived), bool)
            wholes = [columns]
            if 0 < is_derived[columns].sum() < columns.sum():
                wholes.append(columns & ~is_derived)
            for turn, kept in enumerate(wholes):
                self._models[name] = AssayModel(
                    replace(
                        cohort,
                        removed=replace(cohort.removed, study=part.take_features(kept[columns])),
                        normalized=cohort.normalized & {name},
                    ),
                    own,
                    replace(
                        design,
                        matrix=design.matrix[stays],
                        series=design.series and design.series.take(stays),
                    ),
                    wanted,
                    np.unique(groups[stays], return_inverse=True)[1],
                    np.unique(subjects[stays], return_inverse=True)[1],
                    progress.part(place, len(parts)).part(turn, len(wholes)),
                )
                self._fits.append((self._models[name], kept))
        if not self._models:
            raise NotApplicable(f"No assay has {_FEWEST_UNITS} of these samples.")
        self.to_log2 = next(iter(self._models.values())).to_log2

    def procedure(self, hypothesis: Floats) -> Procedure:
        each = {name: model.procedure(hypothesis) for name, model in self._models.items()}
        if "" in each:
            return each[""]
        return replace(
            next(iter(each.values())),
            remark=" ".join(f"In {name}, t{test.remark[1:]}" for name, test in each.items()),
            warnings={
                f"{key}_{name}": f"{name}: {text}"
                for name, test in each.items()
                for key, text in test.warnings.items()
            },
        )

    def contrast(self, weights: Floats) -> Estimate:
        return self._of_all(lambda model: model.contrast(weights))

    def joint(self, hypothesis: Floats) -> Significance:
        return self._of_all(lambda model: model.joint(hypothesis))

    @property
    def autocorrelation(self) -> Floats | None:
        whole = np.full(len(self._fits[0][1]), np.nan)
        for model, columns in self._fits:
            if model.autocorrelation is not None:
                whole[columns] = model.autocorrelation
        return None if np.isnan(whole).all() else whole

    def _of_all(self, ask: Callable[[AssayModel], T]) -> T:
        answers = [(ask(model), columns) for model, columns in self._fits]
        whole: dict[str, Floats] = {}
        for answer, columns in answers:
            for part in fields(answer):
                if (own := getattr(answer, part.name)) is not None:
                    whole.setdefault(part.name, np.full(len(columns), np.nan))[columns] = own
        return replace(answers[0][0], **whole)
