"""The layouts that upstream tools write. The first that recognises a grid reads it."""

from __future__ import annotations

from metabodesk.io.importing.layouts import (
    compound_discoverer,
    long,
    maf,
    metaboscape,
    msdial,
    mwtab,
    mzmine,
    mztab,
    plain,
    progenesis,
    proteomics,
    templates,
    xcms,
)
from metabodesk.io.importing.layouts.base import Layout

LAYOUTS: tuple[Layout, ...] = (
    mwtab.MWTAB,
    mztab.MZTAB,
    msdial.MSDIAL,
    mzmine.MZMINE,
    mzmine.MZMINE_LEGACY,
    compound_discoverer.COMPOUND_DISCOVERER,
    progenesis.PROGENESIS,
    xcms.XCMS,
    metaboscape.METABOSCAPE,
    maf.MAF,
    proteomics.MAXQUANT,
    long.SKYLINE,
    long.DIANN_REPORT,
    proteomics.DIANN,
    templates.CIMCB,
    templates.METABOLON,
    templates.SERRF,
    templates.NOTAME,
    templates.W4M,
    templates.STATTARGET,
    long.LONG,
    templates.METABOANALYST,
    plain.PLAIN,
)
