"""Common requirements of steps and analyses, each with its message."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from metabodesk.core.errors import Need, NotApplicable
from metabodesk.core.study.study import Study


@dataclass(frozen=True)
class Requirement:
    name: str
    is_met: Callable[[Study], object]
    remedy: str
    need: Need | None = None

    def check(self, study: Study) -> None:
        if not self.is_met(study):
            raise NotApplicable(self.remedy, self.need)


QCS = Requirement(
    "QC injections",
    lambda study: study.rows("qc").any(),
    "No QC injections: set their type to qc in the Samples table.",
    Need.SAMPLE_DETAILS,
)
BLANKS = Requirement(
    "blanks",
    lambda study: study.rows("blank").any(),
    "No blanks: set their type to blank in the Samples table.",
    Need.SAMPLE_DETAILS,
)
STUDY_SAMPLES = Requirement(
    "study samples",
    lambda study: study.study_rows.any(),
    "No study samples: set their type to sample in the Samples table.",
    Need.SAMPLE_DETAILS,
)
ORDER = Requirement(
    "injection order",
    lambda study: not np.isnan(study.position).all(),
    "No injection order: choose its column in the Samples table.",
    Need.ORDER,
)
BATCHES = Requirement(
    "two or more batches",
    lambda study: len(study.levels("batch", study.active_rows)) > 1,
    "Fewer than two batches: choose the batch column in the Samples table.",
    Need.SAMPLE_DETAILS,
)
UNSCALED = Requirement(
    "unscaled values",
    lambda study: study.before_scaling is None,
    "The values are already scaled: move this step before scaling.",
)
