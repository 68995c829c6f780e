import pandas as pd
import pytest

import metabodesk as md
from metabodesk.core.recipe.edits import marking_as_standards
from metabodesk.core.study.standards import internal_standards
from tests.support import run


def study_of(*names):
    return md.Study.from_frames(pd.DataFrame(1.0, ["s"], list(names)))


@pytest.mark.parametrize(
    "name",
    [
        *("IS_caffeine", "Caffeine (IS)", "ISTD3", "1_iSTD Cer", "Internal Standard - ribitol"),
        *("alanine-d4", "Tryptophan-D5", "d4-alanine", "PC 15:0_18:1(d7)", "LPC 18:1-d7"),
        *("Glucose-13C6", "[U-13C]glutamine", "Glutamine 15N2"),
    ],
)
def test_a_standard_is_found_by_its_name(name):
    assert internal_standards(study_of(name)).all()


@pytest.mark.parametrize(
    "name",
    [
        *("Cer(d18:1/16:0)", "SM d18:1", "SM(d34:1)", "Cer_d18_1", "Cer(d18.1/16.0)", "PGD2"),
        *("Vitamin D3", "Vitamin-D3", "25-hydroxyvitamin-D3", "Prostaglandin D2", "Resolvin-D1"),
        *(
            "D-glucose",
            "Histidine",
            "HIS",
            "this is unknown",
            "M123T45 [13C]",
            "C13H20",
            "2H-pyran",
        ),
    ],
)
def test_a_natural_compound_is_not(name):
    assert not internal_standards(study_of(name)).any()


def test_marks_by_hand_override_names():
    edits = (
        *marking_as_standards(["ribitol"]),
        *marking_as_standards(["alanine-d4"], standard=False),
    )
    result = run(study_of("ribitol", "alanine-d4", "glycine-d5", "serine"), edits=edits)
    assert internal_standards(result.study).tolist() == [True, False, True, False]
