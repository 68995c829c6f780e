"""A map of the samples on which neighbours stay together."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd

from metabodesk.core.analyses.clusters.base import Clustering, silhouette_sample
from metabodesk.core.errors import NotApplicable
from metabodesk.core.numerics.multivariate.principal_components import leading_loadings
from metabodesk.core.recipe.analysis import AnalysisContext, AnalysisResult
from metabodesk.core.recipe.parameters import param
from metabodesk.core.study.study import Study

_COMPONENTS, _NEIGHBOURS, _FEWEST = 50, 5, 11


@dataclass(frozen=True, eq=False)
class Embedding:
    table: pd.DataFrame  # by sample


@dataclass(frozen=True, kw_only=True)
class Tsne(Clustering):
    """Maps the samples so that similar ones lie together. It does not use the groups.

    The sizes of clusters on the map, and the distances between them, mean nothing.
    """

    kind: ClassVar = "tsne"
    title: ClassVar = "t-SNE"
    slow: ClassVar = True
    citations: ClassVar = (
        "van der Maaten L, Hinton G (2008) Journal of Machine Learning Research 9:2579",
    )

    perplexity: float = param(
        30.0,
        "Perplexity",
        "About how many neighbours each sample takes into account; at most a third of the samples.",
        low=2,
        high=200,
    )

    def run(self, study: Study, context: AnalysisContext) -> AnalysisResult:
        from sklearn.manifold import TSNE, trustworthiness
        from threadpoolctl import threadpool_limits

        profiles = self.profiles(study)
        if len(values := profiles.values) < _FEWEST:
            raise NotApplicable(f"t-SNE needs {_FEWEST} samples. For fewer, use PCA.")
        scores = values @ leading_loadings(values, _COMPONENTS, progress=context.progress)[0]
        # The descent magnifies any rounding error, such as that of another order of sums.
        scores = np.pad((scores / scores[:, 0].std()).round(4), ((0, 0), (0, 1)))
        perplexity = min(self.perplexity, (len(values) - 1) / 3)
        context.progress(0.1)
        with threadpool_limits(1, "openmp"):
            places = TSNE(perplexity=perplexity, init=1e-4 * scores[:, :2]).fit_transform(scores)
        context.progress(0.9)
        some = silhouette_sample(len(values))
        kept = trustworthiness(values[some], places[some], n_neighbors=_NEIGHBOURS)
        table = pd.DataFrame(places.astype(float), profiles.samples, ["tsne1", "tsne2"])
        return AnalysisResult(
            outcome=f"Trustworthiness {kept:.2f}",
            remark="It is 1 if neighbours on the map are true neighbours, and 0.5 by chance.",
            tables={"": table},
            warnings=self.warnings(profiles, context),
            diagnostics=(Embedding(table),),
            sentence=self._sentence(perplexity),
        )

    def sentence(self) -> str:
        return self._sentence(self.perplexity)

    def _sentence(self, perplexity: float) -> str:
        return (
            f"Samples were mapped by t-SNE (perplexity {perplexity:.3g}), from up to {_COMPONENTS} "
            f"principal components of the {self.on_what}."
        )
