"""Reads ANDI-MS netCDF (ASTM E2077)."""

import re
from io import BytesIO
from typing import Any

import numpy as np

from metabodesk.core.numerics.arrays import Floats
from metabodesk.core.raw.builder import RunBuilder
from metabodesk.io.raw.markup import Refused, as_text, moment

_NEEDED = ("scan_acquisition_time", "scan_index", "mass_values", "intensity_values")
_POLARITIES = {"Positive Polarity": 1, "Negative Polarity": -1}


class _Bytes(BytesIO):
    """A read past the end raises, so that an overstated size is met before anything is made."""

    def read(self, size: int | None = -1, /) -> bytes:
        data = super().read(size)
        if size and len(data) < size:
            raise EOFError
        return data


def read_andi(data: bytes, run: RunBuilder) -> None:
    from scipy.io import netcdf_file

    try:
        file = netcdf_file(_Bytes(data))
    except (KeyError, TypeError, IndexError) as error:
        raise ValueError("its header cannot be read") from error
    with file:
        if not set(_NEEDED) <= file.variables.keys():
            raise Refused("holds no mass spectra. Export the MS data, as ANDI-MS or mzML.")
        times, starts, mz, intensity = (_values(file.variables[name]) for name in _NEEDED)
        stamp, sign, kind = (
            as_text(getattr(file, name, b"")).strip()
            for name in (
                "experiment_date_time_stamp",
                "test_ionization_polarity",
                "experiment_type",
            )
        )
    run.acquired = moment(
        re.sub(r"^(\d{4})\W?(\d\d)\W?(\d\d)\W?", r"\1\2\3T", stamp).replace(":", "")
    )
    # `point_count` is stale in files that were cut after acquisition.
    bounds = np.append(starts, len(mz)).astype(int)
    if (np.diff(bounds, prepend=0) < 0).any() or len(times) != len(starts):
        raise ValueError("its scans do not fit its points")
    polarity, is_profile = _POLARITIES.get(sign, 0), kind.startswith("Continuum")
    places = bounds.tolist()
    for time, start, end in zip((times / 60).tolist(), places, places[1:], strict=False):
        run.add(mz[start:end], intensity[start:end], time, 1, polarity, is_profile)


def _values(variable: Any) -> Floats:
    scale, offset = getattr(variable, "scale_factor", 1), getattr(variable, "add_offset", 0)
    values: Floats = (
        variable.data
        if scale in (0, 1) and not offset
        else variable.data * float(scale or 1) + offset
    )
    return values
