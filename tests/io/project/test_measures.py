"""What a file says of each value besides its intensity stays with that value."""

import pandas as pd

import metabodesk as md
from metabodesk.io.project.update.append import append_batch
from metabodesk.io.project.update.feature_matching import Tolerances
from tests.io.importing.files import save

HEADER = "Sample Name|Component Name|Area|Retention Time\n"
FIRST = HEADER + "a|Ala|10|1.1\na|Gly|20|2.1\nb|Ala|30|1.2\nb|Gly||"


def times(study):
    return study.measure("rt").stack().dropna().to_dict()


def test_measures_survive_saving_and_filtering(tmp_path):
    study = md.read(save(tmp_path / "t.csv", FIRST))
    md.save_project(md.Project(study, md.Recipe()), tmp_path / "p.mdesk")
    again = md.read(tmp_path / "p.mdesk")
    assert times(again) == {("a", "Ala"): 1.1, ("a", "Gly"): 2.1, ("b", "Ala"): 1.2}
    assert times(again.take_features(pd.Index(["Ala", "Gly"]) == "Gly")) == {("a", "Gly"): 2.1}


def test_measures_follow_their_values_into_a_larger_study(tmp_path):
    first = save(tmp_path / "pos.csv", FIRST)
    other = save(tmp_path / "neg.csv", HEADER + "b|Urea|5|3.2\na|Urea|6|3.1")
    combined = times(md.read(first, combine=other))
    assert (combined["a", "neg:Urea"], combined["b", "pos:Ala"]) == (3.1, 1.2)
    later = md.read(save(tmp_path / "next.csv", HEADER + "c|Gly|7|2.3\nc|Ala|8|1.3"))
    both = times(append_batch(md.read(first), md.Recipe(), later, Tolerances()).study)
    assert (both["c", "Gly"], both["a", "Gly"]) == (2.3, 2.1)
