"""The layouts that upstream tools write. The first that recognises a grid reads it."""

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
    Layout("mwtab", "mwTab", mwtab.read),
    Layout("mztab", "mzTab-M", mztab.read),
    Layout("msdial", "MS-DIAL", msdial.read),
    Layout("mzmine", "MZmine 3 or 4", mzmine.read),
    Layout("mzmine_legacy", "MZmine (legacy export)", mzmine.read_legacy),
    Layout("compound_discoverer", "Compound Discoverer", compound_discoverer.read),
    Layout("progenesis", "Progenesis QI", progenesis.read),
    Layout("xcms", "XCMS", xcms.read),
    Layout("metaboscape", "MetaboScape", metaboscape.read),
    Layout("maf", "MetaboLights MAF", maf.read),
    Layout("maxquant", "MaxQuant", proteomics.read_maxquant),
    Layout("skyline", "Skyline", long.read_skyline),
    Layout("diann_report", "DIA-NN (main report)", long.read_diann_report),
    Layout("diann", "DIA-NN", proteomics.read_diann),
    Layout("cimcb", "CIMCB", templates.read_cimcb),
    Layout("metabolon", "Metabolon", templates.read_metabolon),
    Layout("serrf", "SERRF", templates.read_serrf),
    Layout("notame", "notame", templates.read_notame),
    Layout("w4m", "Workflow4Metabolomics", templates.read_w4m),
    Layout("stattarget", "statTarget", templates.read_stattarget),
    Layout("long", "Long table", long.read_any),
    Layout("metaboanalyst", "MetaboAnalyst", templates.read_metaboanalyst),
    Layout("plain", "Plain table", plain.read_plain),
)
