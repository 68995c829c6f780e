import numpy as np
import pandas as pd
import pytest

import metabodesk as md
from metabodesk.core.analyses.sets.enrich import Enrich
from metabodesk.core.analyses.sets.network import Network
from metabodesk.core.analyses.sets.overlap import Overlap
from metabodesk.core.recipe.edits import Edit
from metabodesk.core.steps.annotate.annotate import Annotate
from metabodesk.core.steps.annotate.derive import DeriveFeature
from tests.core.analyses.sets.test_enrich import LOG, WELCH, noise
from tests.support import run

POSITIVE = ["Citric acid", "Glycine", "Taurine", "Uracil", "Creatine", "Furoylglycine", "x1"]
NEGATIVE = ["Citrate", "Succinate", "Malic acid", "Furoylglycine", "x1"]


def two_assays():
    """The negative one lacks a sample. The unknowns are hippuric acid in each polarity."""
    sheet = pd.DataFrame({"group": ["a", "b"] * 12}, [f"S{i}" for i in range(24)])

    def assay(names, seed, mz, rows):
        values = pd.DataFrame(2 ** (15 + noise(seed, (24, len(names)))), sheet.index, names)
        return md.Study.from_frames(values[:rows], sheet, pd.DataFrame({"mz": mz}, names))

    return md.combine(pos=assay(POSITIVE, 0, 180.0655, 24), neg=assay(NEGATIVE, 1, 178.0510, 23))


@pytest.mark.parametrize("steps", [(), (Annotate(),)])
def test_a_compound_of_both_assays_counts_once(steps):
    others = Enrich(name="classes", sets="classes", min_size=1), Overlap(), Network()
    result = run(two_assays(), *steps, LOG, WELCH, Enrich(), *others)
    found = result.tables["enrich"]
    assert found["compounds"].str.fullmatch("Citrate; Malate; Succinate").any()
    assert "8 of 12 features could be used, as a background of 7" in result.summary()
    assert result.tables["classes"].at["Acylglycines", "size"] == 1


def test_each_assay_is_searched_in_its_polarity_and_takes_edits():
    edit = Edit(feature="neg:Citrate", column="compound", value="none")
    found = run(two_assays(), Annotate(), edits=(edit,)).study.features
    assert "Hippuric acid ([M+H]+" in found.at["pos:x1", "candidates"]
    assert "Hippuric acid ([M-H]-" in found.at["neg:x1", "candidates"]
    assert list(found.loc[["pos:Citric acid", "neg:Citrate"], "match"]) == ["name", "rejected"]


def test_a_ratio_may_span_assays():
    study = two_assays()
    step = DeriveFeature(numerator=("pos:Glycine",), denominator=("neg:Citrate",), name="ratio")
    values, result = study.to_frame(), run(study, step, LOG, WELCH)
    expected = np.log2(values["pos:Glycine"] / values["neg:Citrate"])
    np.testing.assert_allclose(result.study.to_frame()["pos:ratio"], expected)
