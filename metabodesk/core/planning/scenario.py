"""The settings of a simulation, and the run and the peaks that they describe."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.numerics.arrays import Floats, Ints
from metabodesk.core.planning.peaks import Traits, log2_sd
from metabodesk.core.recipe.parameters import Settings, param
from metabodesk.core.wording import count

PREFIXES = {"sample": "S", "qc": "QC_", "blank": "Blank_", "reference": "Ref_"}
_OWN_PEAKS = {"copy": ("nothing",)}
_OWN_RUN = {"copy": ("nothing", "peaks")}
_LOWEST_LEVEL, _LEVEL_SCALE = 11.0, 7.0  # log2
_CONTAMINANTS = 0.04
_MASS_DEFECT = (2e-4, 8e-4)  # relative, from sugars to lipids
# From [M+H]+: its first isotope, the sodium adduct, a loss of water, ammonium and potassium.
_MASS_SHIFTS = (0.0, 1.00336, 21.98194, -18.01056, 17.02655, 37.95588)


Order = Literal["as_planned", "randomised", "confounded"]


def order_parameter() -> Order:
    return param(
        "as_planned",
        "Order",
        "As planned: a copied run's own, or else in random blocks. Randomised: fully at random. "
        "Confounded: one group after the other.",
    )


def seed_parameter() -> int:
    return param(0, "Seed", "The same seed gives the same result.", low=0, high=2**32 - 1)


@dataclass(frozen=True, kw_only=True)
class Scenario(Settings):
    copy: Literal["nothing", "peaks", "peaks_and_run"] = param(
        "nothing",
        "Copy from study",
        "Peaks: its intensities, RSDs, gaps and sizes of drift. Run: its sample sheet too.",
    )
    injections: int = param(
        150, "Injections", "With QCs and blanks.", low=4, high=100_000, when=_OWN_RUN
    )
    features: int = param(900, "Features", "The number of peaks.", low=1, high=1_000_000)
    batches: int = param(3, "Batches", "All of about one size.", low=1, high=1000, when=_OWN_RUN)
    order: Order = order_parameter()  # noqa: RUF009
    changed: float = param(
        15.0, "Changed", "The compounds that differ between groups.", low=0, high=100, unit="%"
    )
    fold_change: float = param(
        1.4, "Fold change", "Of a typical changed compound, up or down.", low=1, high=100
    )
    drift: Literal["mixed", "monotone", "block", "none"] = param(
        "mixed",
        "Batch effect",
        "Monotone: a rise or fall over the whole run. Block: a step between batches. "
        "Mixed: steps, and a rise or fall within each batch.",
    )
    drifting: float = param(
        90.0,
        "Peaks affected",
        "The peaks that have the batch effect.",
        low=0,
        high=100,
        unit="%",
        when={"drift": ("mixed", "monotone", "block")},
    )
    drift_rsd: float = param(
        25.0,
        "Its size",
        "The RSD that the batch effect alone gives a typical affected peak.",
        low=0,
        high=300,
        unit="% RSD",
        when={"drift": ("mixed", "monotone", "block"), **_OWN_PEAKS},
    )
    outliers: int = param(
        2, "Outliers", "Outlying samples; never more than one in ten.", low=0, high=1000
    )
    seed: int = seed_parameter()
    groups: int = param(
        2,
        "Groups",
        "With more than two, the change grows evenly from the first to the last.",
        low=2,
        high=12,
        when=_OWN_RUN,
        advanced=True,
    )
    qc_every: int = param(
        5,
        "Samples between QCs",
        "With 0 there are no QCs.",
        low=0,
        high=1000,
        when=_OWN_RUN,
        advanced=True,
    )
    blanks: int = param(
        1, "Blanks a batch", "They open the batch.", low=0, high=20, when=_OWN_RUN, advanced=True
    )
    peaks_per_compound: float = param(
        2.5, "Peaks a compound", "On average: isotopes and adducts.", low=1, high=20, advanced=True
    )
    correlation: float = param(
        0.9,
        "Their correlation",
        "Of the biological variation in two peaks of one compound.",
        low=0,
        high=1,
        advanced=True,
    )
    biological_rsd: float = param(
        35.0,
        "Biological RSD",
        "The median over compounds, within a group.",
        low=0.1,
        high=300,
        unit="%",
        when=_OWN_PEAKS,
        advanced=True,
    )
    technical_rsd: float = param(
        9.0,
        "Technical RSD",
        "The median over peaks, without the batch effect.",
        low=0.1,
        high=300,
        unit="%",
        when=_OWN_PEAKS,
        advanced=True,
    )
    dilution_rsd: float = param(
        12.0,
        "Dilution RSD",
        "How much whole samples differ in concentration.",
        low=0,
        high=300,
        unit="%",
        when=_OWN_PEAKS,
        advanced=True,
    )
    intensity_shape: float = param(
        2.2,
        "Intensity shape",
        "Of the Weibull distribution of log intensities; lower is more skewed.",
        low=1,
        high=10,
        when=_OWN_PEAKS,
        advanced=True,
    )
    rsd_shape: float = param(
        2.0,
        "RSD shape",
        "Of the Weibull distribution of RSDs; lower is more skewed.",
        low=1,
        high=100,
        when=_OWN_PEAKS,
        advanced=True,
    )
    random_gaps: float = param(
        1.0, "Random gaps", "Values lost by chance.", low=0, high=90, unit="%", advanced=True
    )
    below_limit: float = param(
        4.0,
        "Below the limit",
        "The lowest values, lost below one detection limit.",
        low=0,
        high=90,
        unit="%",
        when=_OWN_PEAKS,
        advanced=True,
    )

    def sheet(self, rng: np.random.Generator) -> pd.DataFrame:
        """The injections in run order."""
        batch = np.arange(self.injections) * self.batches // self.injections
        sizes = np.bincount(batch, minlength=self.batches)
        place = np.concatenate([np.arange(size) for size in sizes]) - self.blanks
        is_last = np.diff(batch, append=self.batches) > 0
        is_qc = ((place % (self.qc_every + 1) == 0) | is_last) & (self.qc_every > 0)
        types = np.where(place < 0, "blank", np.where(is_qc, "qc", "sample"))
        rows = np.flatnonzero(types == "sample")
        if len(rows) < 2 * self.groups or len(set(batch[rows])) < self.batches:
            raise MetaboDeskError(
                f"Beside the QCs and blanks, {count(self.injections, 'injection')} in "
                f"{count(self.batches, 'batch', 'batches')} leave {count(len(rows), 'sample')}. "
                "Each batch needs one and each group two: use more injections or fewer batches."
            )
        blocks = np.tile(np.arange(self.groups), (len(rows), 1))
        member = rng.permuted(blocks, axis=1).ravel()[: len(rows)]
        treated = [f"treated_{n}" for n in range(1, self.groups)]
        names = np.array(["control", *(treated if self.groups > 2 else ["treated"])])
        group = np.full(self.injections, "", object)
        group[rows] = names[member]
        numbers = pd.Series(types).groupby(types).cumcount() + 1
        ids = [f"{PREFIXES[kind]}{n:03d}" for kind, n in zip(types, numbers, strict=True)]
        order = np.arange(self.injections) + 1
        return pd.DataFrame(
            {"type": types, "batch": batch + 1, "order": order, "group": group}, ids
        )

    def compounds(self, rng: np.random.Generator) -> Ints:
        """Each peak's compound, numbered from 0; a compound's peaks are neighbours."""
        sizes = 1 + rng.poisson(self.peaks_per_compound - 1, self.features)
        return np.repeat(np.arange(self.features), sizes)[: self.features]

    def peaks(self, compound: Ints, rng: np.random.Generator) -> tuple[pd.DataFrame, Traits]:
        number, compounds = len(compound), compound[-1] + 1
        rank = np.arange(number) - np.searchsorted(compound, compound)
        shift = np.append(_MASS_SHIFTS, np.nan)[rank.clip(max=len(_MASS_SHIFTS))]
        nominal = np.round(90 + 260 * rng.weibull(1.6, compounds))
        parent = (nominal * (1 + rng.uniform(*_MASS_DEFECT, compounds)))[compound]
        mz = np.where(np.isnan(shift), parent * rng.uniform(0.5, 0.9, number), parent + shift)
        rt = np.sort(rng.uniform(0.5, 14, compounds))[compound] + rng.normal(0, 0.003, number)
        ids = [f"F{n + 1:04d}" for n in range(number)]

        level = _LOWEST_LEVEL + _LEVEL_SCALE * rng.weibull(self.intensity_shape, number)
        level = level[np.lexsort((-level, compound))]  # [M+H]+ is the strongest

        def spreads(rsd: float, size: int) -> Floats:
            """Weibull above a floor, with this median."""
            drawn = rng.weibull(self.rsd_shape, size) / np.log(2) ** (1 / self.rsd_shape)
            spread: Floats = log2_sd(rsd) * (0.3 + 0.7 * drawn)
            return spread

        weakness = np.exp2(-0.2 * (level - np.median(level))).clip(0.5, 3)  # weak peaks are noisy
        run = spreads(self.drift_rsd, number) / np.sqrt(2 if self.batches > 1 else 1)
        is_contaminant = (rng.random(compounds) < _CONTAMINANTS)[compound]
        traits = Traits(
            level=level,
            biological=spreads(self.biological_rsd, compounds)[compound],
            technical=spreads(self.technical_rsd, number) * weakness,
            between_batches=run * (self.batches > 1),
            within_batches=run,
            in_blanks=np.where(is_contaminant, -0.3, rng.normal(-8, 1.5, number)),
            gaps=np.zeros(number),
        )
        return pd.DataFrame({"mz": mz.round(4), "rt": rt.round(2)}, ids), traits
