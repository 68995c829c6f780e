import metabodesk as md
from tests.io.importing.files import column, save

TABLE = """
SFH|SMF_ID|abundance_assay[1]|abundance_assay[2]|abundance_assay[3]
SMF|1|10|20|30
SMF|2|40|50|60"""


def mztab(folder, design):
    text = f"MTD|mzTab-version|2.0.0-M\n{design.strip()}{TABLE}"
    return save(folder / "study.mztab", text, separator="\t")


def variables(first, second):
    return f"""
MTD|study_variable[1]|{first}
MTD|study_variable[1]-assay_refs|assay[1]
MTD|study_variable[2]|{second}
MTD|study_variable[2]-assay_refs|assay[2], assay[3]"""


def test_xcms_declares_its_qcs_in_the_study_variables(tmp_path):
    study = md.read(mztab(tmp_path, variables("sample_type:QC", "sample_type:study")))
    assert list(study.types) == ["qc", "sample", "sample"]


def test_a_factor_of_version_2_1_is_a_column(tmp_path):
    factor = """
MTD|study_variable_group[1]|[,,sex,]
MTD|study_variable_group[1]-study_variable_refs|study_variable[1], study_variable[2]"""
    assert column(md.read(mztab(tmp_path, variables("F", "M") + factor)), "sex") == list("FMM")


def test_a_sheet_may_name_the_raw_files_and_not_the_assays(tmp_path):
    runs = "".join(
        f"MTD|assay[{n}]|{n} assay\nMTD|assay[{n}]-ms_run_ref|ms_run[{n}]\n"
        f"MTD|ms_run[{n}]-location|file:///data/{name}.mzML\n"
        for n, name in enumerate("abc", 1)
    )
    sheet = save(tmp_path / "sheet.csv", "filename|group\nc|z\na|x\nb|y")
    assert column(md.read(mztab(tmp_path, runs), sheet), "group") == list("xyz")
