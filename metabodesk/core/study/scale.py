"""The scale that a study's values are on, and the way back to intensities."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from metabodesk.core.numerics.arrays import Floats


@dataclass(frozen=True)
class Scale:
    """`base` is the logarithm's base or the root's degree; `offset` is glog's bend."""

    kind: Literal["linear", "log", "glog", "root"] = "linear"
    base: float = 2.0
    offset: float = 0.0

    @property
    def name(self) -> str:
        if self.kind == "log":
            return "ln" if math.isclose(self.base, math.e) else f"log{self.base:g}"
        if self.kind == "root":
            return {2: "square root", 3: "cube root"}[int(self.base)]
        return self.kind

    def from_linear(self, linear: Floats) -> Floats:
        """Values that have no logarithm come out missing."""
        values: Floats = linear
        if self.kind == "log":
            with np.errstate(divide="ignore", invalid="ignore"):
                values = np.log2(linear)
            values[values == -np.inf] = np.nan
            if self.base != 2:
                values /= math.log2(self.base)
        elif self.kind == "glog":
            # log((x + sqrt(x² + offset²)) / 2), in the form that is exact for negative x too.
            natural = np.arcsinh(linear / self.offset) + math.log(self.offset / 2)
            values = natural / math.log(self.base)
        elif self.kind == "root":
            values = np.sign(linear) * np.abs(linear) ** (1 / self.base)
        return values

    def to_linear(self, values: Floats) -> Floats:
        linear: Floats = values
        if self.kind == "log":
            with np.errstate(over="ignore"):
                linear = np.exp2(values if self.base == 2 else values * math.log2(self.base))
        elif self.kind == "glog":
            linear = self.offset * np.sinh(values * math.log(self.base) - math.log(self.offset / 2))
        elif self.kind == "root":
            linear = np.sign(values) * np.abs(values) ** self.base
        return linear


LINEAR = Scale()
LOG2 = Scale("log", 2.0)
