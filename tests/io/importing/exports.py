# ruff: noqa: E501  (the headers of real exports are long)
"""A small made-up export for each layout.

Each has the samples A1, A2 and QC1, and two features with the intensities in VALUES.
"""

from tests.io.importing.files import rows_of, save, turned

VALUES = [[1100.5, 21.0], [1200.0, None], [1300.0, 23.0]]

_SERRF = """
   | batch      | x      | x      | y
   | sampleType | sample | validate | qc
   | time       | 3      | 1      | 2
No | label      | A1     | A2     | QC1
1  | Alanine    | 1100.5 | 1200   | 1300
2  | Urea       | 21     |        | 23
"""

# name: (layout, {file: content}, {column of the sample or feature table: its cells})
EXPORTS = {
    "mzmine_legacy": (
        "mzmine_legacy",
        {
            "t.csv": """
row ID|row m/z|row retention time|A1 Peak status|A1 Peak height|A1 Peak area|A2 Peak status|A2 Peak height|A2 Peak area|QC1 Peak status|QC1 Peak height|QC1 Peak area|
7|90.055|1.5|DETECTED|1|1100.5|ESTIMATED|2|1200|DETECTED|3|1300|
9|61.04|2.25|DETECTED|4|21|UNKNOWN|0|0|DETECTED|6|23|
""",
            "s.tsv": "filename|ATTRIBUTE_Group\nQC1.mzML|QC\nA2.mzML|b\nA1.mzML|a",
        },
        {"group": ["a", "b", "QC"], "label": ["m/z 90.0550 @ 1.50", "m/z 61.0400 @ 2.25"]},
    ),
    "mzmine": (
        "mzmine",
        {
            "t.csv": """
area|rt|id|mz|spectral_db_matches:compound_name|datafile:A1:area|datafile:A1:feature_state|datafile:A2:feature_state|datafile:A2:area|datafile:QC1:rt_range:min|datafile:QC1:area
9|1.5|1|90.055|Alanine|1100.5|DETECTED|ESTIMATED|1200|1.4|1300
9|2.25|2|61.04||21|DETECTED|UNKNOWN||2.1|23
"""
        },
        {"label": ["Alanine", "m/z 61.0400 @ 2.25"]},
    ),
    "msdial_5": (
        "msdial",
        {
            "t.txt": """
||||||||Class|a|b|pool|NA|NA
||||||||File type|Sample|Sample|QC|NA|NA
||||||||Injection order|3|1|2|NA|NA
||||||||Batch ID|1|1|2|Average|Stdev
||||||||Dose|5|10|0|NA|NA
Alignment ID|Average Rt(min)|Average Mz|Metabolite name|Fill %|m/z matched|MS/MS matched|Weighted dot product|MS/MS spectrum|A1|A2|QC1|A1|A1
0|1.5|90.055|Alanine|1|True|True|0.9|44:100|1100.5|1200|1300|5|6
1|2.25|61.04|Unknown|0.667|False|False|null||21|0|23|7|8
"""
        },
        {
            "order": ["3", "1", "2"],
            "batch": ["1", "1", "2"],
            "Dose": ["5", "10", "0"],
            "name": ["Alanine", ""],
            "confidence": ["m/z + MS/MS", ""],
            "detected_before_filling": ["1", "0.667"],
        },
    ),
    "xcms_diffreport": (
        "xcms",
        {
            "t.tsv": """
|name|fold|tstat|pvalue|mzmed|mzmin|mzmax|rtmed|rtmin|rtmax|npeaks|KO|WT|A1|A2|QC1|isotopes|adduct|pcgroup
1|M90T90|1.2|2|0.1|90.055|90|91|90|80|99|3|2|1|1100.5|1200|1300|[1][M]+||4
2|M61T135|1.1|1|0.3|61.04|61|62|135|130|140|2|1|1|21|NA|23|||5
"""
        },
        {"rt": ["1.5", "2.25"], "KO": ["2", "1"], "pcgroup": ["4", "5"]},
    ),
    "w4m": (
        "w4m",
        {
            "dataMatrix.tsv": "dataMatrix|A1|A2|QC1\nv1|1100.5|1200|1300\nv2|21|NA|23",
            "variableMetadata.tsv": "variableMetadata|mz|rt\nv2|61.04|2\nv1|90.055|1",
            "sampleMetadata.tsv": """
sampleMetadata|sampleType|injectionOrder|batch|age
QC1|pool|1|b2|NA
A1|sample|2|b1|30
A2|sample|1|b1|41
""",
        },
        {"order": ["2", "1", "1"], "age": ["30", "41", ""], "mz": ["90.055", "61.04"]},
    ),
    "metaboanalyst_rows": (
        "metaboanalyst",
        {"t.csv": "Patient ID|Diet|Alanine|Urea\nA1|lean|1100.5|21\nA2|lean|1200|\nQC1|QC|1300|23"},
        {"group": ["lean", "lean", "QC"]},
    ),
    "metaboanalyst_columns": (
        "metaboanalyst",
        {"t.csv": "Sample|A1|A2|QC1\nLabel|0|0|1\nAlanine|1100.5|1200|1300\nUrea|21||23"},
        {"group": ["0", "0", "1"]},
    ),
    "stattarget": (
        "stattarget",
        {
            "t.csv": "name|A1|A2|QC1\n90.055|1100.5|1200|1300\n61.04|21|0|23",
            "s.csv": "sample|batch|class|order\nQC1|1|NA|1\nA2|1|2|2\nA1|1|1|3",
        },
        {"group": ["1", "2", ""], "order": ["3", "2", "1"]},
    ),
    "serrf": (
        "serrf",
        {"t.xlsx": _SERRF},
        {"type": ["sample", "reference", "qc"], "order": ["3", "1", "2"], "time": ["", "", ""]},
    ),
    "serrf_turned": (
        "serrf",
        {"t.csv": turned(rows_of(_SERRF))},
        {"type": ["sample", "reference", "qc"], "label": ["Alanine", "Urea"]},
    ),
    "compound_discoverer": (
        "compound_discoverer",
        {
            "t.xlsx": """
Name|Calc. MW|RT [min]|Area (Max.)|Area: A1 (F3)|Area: A2 (F1)|Area: QC1 (F2)|Norm. Area: A1 (F3)|Group Area: a|Gap Status: A2 (F1)|Peak Rating: A1 (F3)
Alanine|89.0477|1.5|1300|1100.5|1200|1300|1|9|Full gap|8
|60.0324|2.25|23|21||23|2|9|Full gap|7
"""
        },
        {"label": ["Alanine", "M 60.0324 @ 2.25"], "order": ["", "", ""]},
    ),
    "progenesis": (
        "progenesis",
        {
            "t.csv": """
|||Normalised abundance|||Raw abundance||||
|||a||QC|a||QC||
Compound|m/z|Retention time (min)|A1|A2|QC1|A1|A2|QC1|Score|Accepted Description
1.50_90m/z|90.055|1.5|1|2|3|1100.5|1200|1300|40|Alanine
2.25_61m/z|61.04|2.25|4|5|6|21|0|23|38|
"""
        },
        {"group": ["a", "a", "QC"], "name": ["Alanine", ""], "Score": ["40", "38"]},
    ),
    "metaboscape": (
        "metaboscape",
        {
            "t.csv": """
RT [s]|CCS (Å²)|m/z meas.|Name|Odd score|AQ|MaxIntensity|A1|A2|QC1
90|120|90.055|Alanine|3|2011|1300|1100.5|1200|1300
135|110|61.04||4|0|23|21|0|23
"""
        },
        {"rt": ["1.5", "2.25"], "Odd score": ["3", "4"]},
    ),
    "mztab": (
        "mztab",
        {
            "t.mztab": """
COM|made up
MTD|mzTab-version|2.0.0-M
MTD|assay[1]|A1
MTD|assay[2]|A2
MTD|assay[3]-ms_run_ref|ms_run[1]
MTD|ms_run[1]-location|file:///data/QC1
MTD|study_variable[1]|a
MTD|study_variable[1]-assay_refs|assay[1], assay[2]

SMH|SML_ID|SMF_ID_REFS|chemical_name|reliability|abundance_assay[1]|abundance_assay[2]|abundance_assay[3]|abundance_study_variable[1]
SML|1|12|Alanine|1|1100.5|1200|1300|5
SML|2|11|null|4|21|null|23|6

SFH|SMF_ID|exp_mass_to_charge|retention_time_in_seconds|abundance_assay[1]|abundance_assay[2]|abundance_assay[3]
SMF|11|61.04|135|1|2|3
SMF|12|90.055|90|4|5|6
"""
        },
        {"group": ["a", "a", ""], "rt": ["1.5", "2.25"], "confidence": ["1", "4"]},
    ),
    "maf": (
        "maf",
        {
            "m_t.tsv": """
metabolite_identification|smallmolecule_abundance_sub|smallmolecule_abundance_stdev_sub|Match|A1|A2|QC1
Alanine|||900|1100.5|1200|1300
Urea|||850|21||23
""",
            "s_t.txt": """
Source Name|Term Source REF|Sample Name|Factor Value[Diet]|Term Source REF
m1|x|one|lean|x
m2|x|two|fat|x
""",
            "a_t.txt": "Sample Name|MS Assay Name\none|A1\ntwo|A2\nmix|QC1",
        },
        {"Diet": ["lean", "fat", ""], "Match": ["900", "850"]},
    ),
    "mwtab": (
        "mwtab",
        {
            "t.txt": """
#METABOLOMICS WORKBENCH STUDY_ID:ST0
PR:PROJECT_SUMMARY|Made up, with commas, here
SUBJECT_SAMPLE_FACTORS|m1|A1|Diet:lean|Batch=2; RAW_FILE_NAME=x
SUBJECT_SAMPLE_FACTORS|-|A2|Diet:fat|Batch=1
MS_METABOLITE_DATA_START
Samples|A1|A2|QC1
Factors|Diet:lean|Diet:fat|Diet:none
1_3-Diol|1100.5|1200|1300
Urea|21||23
MS_METABOLITE_DATA_END
METABOLITES_START
metabolite_name|moverz_quant|ri
Urea|61|900
1,3-Diol|90|800
METABOLITES_END
"""
        },
        {"subject": ["m1", "", ""], "batch": ["2", "1", ""], "label": ["1,3-Diol", "Urea"]},
    ),
    "skyline": (
        "skyline",
        {
            "t.csv": """
Molecule Name|Replicate Name|Sample Type|Precursor Mz|Product Mz|Retention Time|Area
Alanine|A1|Unknown|90.1|44|1.4|1100.5
Alanine|A2|Unknown|90.1|44|1.5|1200
Alanine|QC1|Quality Control|90.1|44|1.9|1300
Alanine|QC1|Quality Control|90.1|72|1.5|23
Alanine|A1|Unknown|90.1|72|1.7|21
"""
        },
        {"rt": ["1.5", "1.6"], "Product Mz": ["44", "72"]},
    ),
    "long": (
        "long",
        {
            "t.csv": """
Metabolite|Sample|Class|Intensity
Alanine|A1|a|1100.5
Alanine|A2|b|1200
Alanine|QC1|QC|1300
Urea|A1|a|21
Urea|QC1|QC|23
"""
        },
        {"group": ["a", "b", "QC"]},
    ),
    "cimcb": (
        "cimcb",
        {
            "t.xlsx": {
                "Peak": "Idx|Name|Label\n1|M1|Alanine\n2|M2|Urea",
                "Data": """
Idx|SampleID|SampleType|Glucose level|M1|M2
1|A1|Sample|5|1100.5|21
2|A2|Sample|6|1200|
3|QC1|QC|7|1300|23
""",
            }
        },
        {"label": ["Alanine", "Urea"], "Glucose level": ["5", "6", "7"]},
    ),
    "notame": (
        "notame",
        {
            "t.xlsx": """
|||Injection_order|3|1|2
|||QC|Sample|Sample|QC
Feature_ID|Mass|RT|Flag|A1|A2|QC1
RP_1|90.055|1.5||1100.5|1200|1300
RP_2|61.04|2.25||21|0|23
"""
        },
        {"order": ["3", "1", "2"], "mz": ["90.055", "61.04"]},
    ),
    "metabolon": (
        "metabolon",
        {
            "t.xlsx": {
                "Key": "Notes|x\nRead me|y",
                "OrigScale": """
|||CLIENT_IDENTIFIER|A1|A2|QC1
|||RUN DAY|1|1|2
BIOCHEMICAL|COMP_ID|RI|Group    HMDB|a|a|b
Alanine|11|900|HMDB1|1100.5|1200|1300
Urea|12|800||21||23
""",
            }
        },
        {"group": ["a", "a", "b"], "batch": ["1", "1", "2"], "HMDB": ["HMDB1", ""]},
    ),
    "metabolon_sheets": (
        "metabolon",
        {
            "t.xlsx": {
                "Chemical Annotation": "CHEM_ID|LIB_ID|CHEMICAL_NAME\n50|1|Urea\n35|2|Alanine",
                "Sample Meta Data": "PARENT_SAMPLE_NAME|GROUP_NAME\nA2|b\nA1|a\nQC1|QC",
                "Peak Area Data": "PARENT_SAMPLE_NAME|35|50\nA1|1100.5|21\nA2|1200|\nQC1|1300|23",
                "Log Transformed Data": "PARENT_SAMPLE_NAME|35|50\nA1|1|2\nA2|3|4\nQC1|5|6",
            }
        },
        {"group": ["a", "b", "QC"], "label": ["Alanine", "Urea"]},
    ),
    "maxquant": (
        "maxquant",
        {
            "t.txt": """
Protein IDs|Gene names|Peptides A1|Intensity|Intensity A1|LFQ intensity A1|LFQ intensity A2|LFQ intensity QC1|Reverse
P1;P2|ALB|3|9|8|1100.5|1200|1300|
REV__P3||1|9|8|21|0|23|+
"""
        },
        {"flag": ["", "reverse"], "label": ["ALB", "REV__P3"]},
    ),
    "diann": (
        "diann",
        {
            "t.tsv": r"""
Protein.Group|Genes|N.Sequences|D:\raw\A1|D:\raw\A2|/raw/QC1
P1|ALB|12|1100.5|1200|1300
P2|TF|3|21||23
"""
        },
        {"label": ["ALB", "TF"]},
    ),
}


def write_export(name, folder):
    return [
        save(folder / file, rows, "," if file.endswith("csv") else "\t")
        for file, rows in EXPORTS[name][1].items()
    ]
