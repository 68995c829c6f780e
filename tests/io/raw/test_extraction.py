import numpy as np
import pandas as pd
import pytest

import metabodesk as md
from metabodesk.cli import main
from metabodesk.core.planning.raw_signal import Instrument, simulate_signal
from metabodesk.core.raw.traces import Ion
from metabodesk.io.exporting.mzml import write_raw_files
from metabodesk.io.raw.compound_list import read_compound_list
from tests.support import shared

NAMES = ["QC_1", "S_3", "S_1", "Blank_1", "S_4", "QC_2", "S_2", "S_5", "QC_3"]


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    """Over the run, peaks come four widths later and masses 16 ppm higher."""
    rng, folder = np.random.default_rng(0), tmp_path_factory.mktemp("planted")
    features = pd.DataFrame({"mz": rng.uniform(100, 800, 30), "rt": rng.uniform(1, 4, 30)})
    features.index = pd.Index([f"compound {n}" for n in range(30)], name="name")
    areas = pd.DataFrame(rng.lognormal(14, 1, (9, 30)), NAMES, features.index)
    areas.loc["Blank_1"] = areas.iloc[1, :3] = np.nan
    study = md.Study.from_frames(areas, pd.DataFrame({"order": range(9)}, NAMES), features)
    instrument = Instrument(rt_drift=24, mass_drift=16, peak_width=6, scan_time=1, missed=0)
    write_raw_files(signal := simulate_signal(study, instrument), folder / "raw")
    features.to_csv(folder / "compounds.csv")
    return folder, signal


def test_a_planted_drift_in_time_and_mass_is_recovered(planted):
    folder, signal = planted
    study = md.extract(folder / "raw", folder / "compounds.csv")
    assert study.samples.loc[NAMES, "order"].tolist() == list(range(1, 10))
    assert study.samples.loc[NAMES[:4], "type"].tolist() == ["qc", "sample", "sample", "blank"]
    for name, found, error in (
        ("area", study.to_frame(), {"rel": 0.02}),
        ("rt", study.measure("rt"), {"abs": 0.2 / 60}),
        ("width", study.measure("width"), {"rel": 0.05}),
        ("mass_error", study.measure("mass_error"), {"abs": 1.5}),
    ):
        truth = signal.truth(name).to_numpy()
        assert found.loc[NAMES].to_numpy() == pytest.approx(truth, nan_ok=True, **error), name


def test_the_command_writes_what_can_be_read_back(planted, tmp_path, capsys):
    folder, signal = planted
    (sheet := tmp_path / "sheet.csv").write_text("file,group\nS_1.raw,KO\nS_2.raw,WT\n")
    words = ["extract", str(folder / "raw"), str(folder / "compounds.csv"), str(sheet), "--out"]
    assert main([*words, str(tmp_path / "t.csv")]) == 0
    assert "Found 237 peaks of 30 compounds in 9 files." in capsys.readouterr().out
    read = md.read(*(tmp_path / f"t{part}.csv" for part in ("", "_samples", "_features")))
    assert main([*words, str(tmp_path / "t.mdesk")]) == 0
    for study in (read, md.read(tmp_path / "t.mdesk")):
        assert study.to_frame().loc[NAMES].to_numpy() == pytest.approx(
            signal.area, 0.02, nan_ok=True
        )
        assert study.samples.loc["S_2", ["group", "order"]].tolist() == ["WT", 7]
        assert study.features["mz"].tolist() == pytest.approx(signal.study.features["mz"].tolist())
    assert md.read(tmp_path / "t.csv").values.shape == (9, 30)
    assert list(pd.read_csv(tmp_path / "t_peaks.csv"))[2:] == ["area", "rt", "width", "mass_error"]
    assert main([*words, str(sheet)]) == 2


def test_what_went_wrong_is_said(planted, tmp_path):
    folder, signal = planted
    mz, rt = signal.study.features[["mz", "rt"]].iloc[5]
    listed = pd.DataFrame(
        {"name": list("abcde"), "mz": [mz, mz, 55.5, mz, mz], "rt": [rt, rt + 0.02, 2, 6, None]}
    )
    (cut := tmp_path / "cut.mzML").write_text("<mzML>")
    study = md.extract([cut, *(folder / "raw").iterdir()], listed)
    said = " ".join(study.notices)
    for part in (
        "cut.mzML is incomplete",
        "any file for 1 compound: c",
        "of 1 compound: d",
        "a / b",
    ):
        assert part in said
    assert study.features.loc["e", "rt"] == pytest.approx(rt, abs=0.05)
    with pytest.raises(md.MetaboDeskError, match="seconds"):
        md.extract(folder / "raw", listed.assign(rt=60 * listed["rt"]))
    with pytest.raises(md.MetaboDeskError, match="no mzML"):
        md.extract([], listed)


def test_a_chosen_tolerance_is_used_and_kept_with_the_feature(planted):
    folder, signal = planted
    mz, rt = signal.study.features[["mz", "rt"]].iloc[5]
    listed = pd.DataFrame({"mz": mz * (1 + 40e-6), "rt": rt, "tolerance_ppm": [None, 50]})
    study = md.extract(folder / "raw", listed)
    assert study.to_frame().count().tolist() == [0, 8]
    assert study.features["tolerance_ppm"].fillna(0).tolist() == [0, 50]
    assert md.extract(folder / "raw", listed, da=0.05).to_frame().count().tolist() == [8, 8]


def targets(tmp_path, text, polarity=0):
    (path := tmp_path / "list.csv").write_text(text, "utf-8")
    return read_compound_list(path, polarity).targets


@pytest.mark.parametrize(
    "text",
    [
        "name,mz,rt\nTrp,205.09715,2.5\n",
        "My standards\n\nCompound Name;m/z;RT (min)\nTrp;205,09715;2,5\n",
        "Compound\tPrecursor m/z\tRetention time [s]\nTrp\t205.09715\t150\n",
        "Metabolite,Formula,Adduct,RT\nTrp,C11H12N2O2,[M+H]+,2.5\n",
        "name,formula,polarity,rt\nTrp,C11H12N2O2,Positive,2.5\n",
        "name,mz,tR\n,Da,min\nTrp,205.09715,2.5\nTotal,205.09715,2.5\n",
        "name,formula,rt\nTrp,C11H12N2O2,2.5\n",
        "name,mass,adduct,rt\nTrp,204.08988,M+H,2.5\n",
        "name,mz,formula,adduct,rt\nTrp,,C11H12N2O2,M+H,2.5\n",
    ],
)
def test_lists_as_people_write_them(tmp_path, text):
    [target] = targets(tmp_path, text, polarity=1)
    assert (target.name, target.rt) == ("Trp", 2.5)
    assert target.ion.mz == pytest.approx(205.09715, abs=2e-5)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name,rt\nTrp,2\n", "needs a column mz"),
        ("name,mz,rt\nA,100.1,2\nB,200.1,2-3\n", "row 3, column 'rt': '2-3'"),
        ("name,mz,rt\nA,100.1,2\nB,,3\n", "row 3 has no m/z"),
        ("name,formula,rt\nA,C6H12O6,2\n", "needs an adduct"),
        ("name,formula,adduct\nA,C6H12R,M+H\n", "row 2, column 'formula'"),
        ("name,formula,adduct,polarity\nA,CH4,M+H,neg\n", "disagree"),
    ],
)
def test_a_fault_in_a_list_is_named(tmp_path, text, message):
    with pytest.raises(md.MetaboDeskError, match=message):
        targets(tmp_path, text)


def test_further_transitions_qualify_the_first(tmp_path):
    text = "name,Q1,Q3,rt,polarity\nLeu,132.1,86.1,2,+\nLeu,132.1,44.1,,+\nIle,132.1,86.1,2.2,+\n"
    leu, ile = targets(tmp_path, text)
    assert (leu.ion, leu.qualifiers) == (Ion(132.1, 1, 86.1), (Ion(132.1, 1, 44.1),))
    assert not ile.qualifiers


def test_real_transitions_are_integrated():
    path = shared("raw", "formats", "SRM.mzML")
    stored = max(md.read_raw(path).chromatograms[1:], key=lambda each: each.trace.intensity.max())
    times, intensity = stored.trace.times, stored.trace.intensity
    rt = times[intensity.argmax()]
    listed = {"name": "a", "q1": stored.precursor, "q3": [stored.product] * 2, "rt": rt + 0.1}
    study, near = md.extract(path, pd.DataFrame(listed)), np.abs(times - rt) < 0.5
    assert study.values.item() == pytest.approx(
        np.trapezoid(intensity[near], 60 * times[near]), 0.1
    )
    assert study.measure("qualifier").to_numpy().item() == pytest.approx(study.values.item(), 0.01)


def test_isomers_in_real_files_whose_scan_range_is_made_up():
    listed = pd.DataFrame({"formula": "C7H7NO2", "rt": [3.8, 4.3, 6.2]})
    study = md.extract(shared("raw", "falkor"), listed)
    for name, file in study.samples["file"].items():
        eic = md.read_raw(shared("raw", "falkor", file)).eic(138.055)
        tops = [eic.loc[start:end].idxmax() for start, end in ((3, 4.1), (4.15, 5), (5.5, 7))]
        assert study.measure("rt").loc[name].tolist() == pytest.approx(tops, abs=0.1)


def test_areas_agree_with_mzmine():
    theirs = pd.read_csv(shared("raw", "mzmine_qc", "expected_results.csv"))
    ours = md.extract(shared("raw", "mzmine_qc"), theirs[["id", "mz", "rt"]]).to_frame()
    for name, areas in ours.iterrows():
        expected = 60 * theirs[f"datafile:{name}.mzML:area"].to_numpy()  # theirs are by minutes
        assert np.corrcoef(np.log(areas), np.log(expected))[0, 1] > 0.99
        assert np.median(areas / expected) == pytest.approx(1, abs=0.05)


def faahko(**options):
    """Our areas and XCMS's, as files x features, and XCMS's features."""
    table = pd.read_csv(shared("raw", "faahko", "xcms_features.csv"), index_col="feature")
    listed = pd.DataFrame({"mz": table["mzmed"], "rt (s)": table["rtmed"]})
    ours = md.extract(shared("raw", "faahko"), listed, **options).to_frame()
    return ours, table[ours.index].T, table


def test_areas_agree_with_xcms_at_its_own_tolerance():
    ours, theirs, _ = faahko(ppm=25)
    assert ours.corrwith(theirs).median() > 0.95
    assert ours.notna().to_numpy().mean() > 0.9


def test_by_default_isotope_ratios_are_steadier_than_xcms_has_them():
    """These m/z are rounded to 0.1. At 25 ppm, a peak is cut short where its rounding flips."""
    ours, theirs, table = faahko()
    mz, rt = (
        table[name].to_numpy() - table[name].to_numpy()[:, None] for name in ("mzmed", "rtmed")
    )
    light, heavy = np.nonzero((np.abs(mz - 1) < 0.15) & (np.abs(rt) < 3))

    def scatter(areas):
        return np.log(areas.iloc[:, heavy] / areas.iloc[:, light].to_numpy()).std().median()

    assert len(light) > 40
    assert scatter(ours) < 0.05 < 0.4 < scatter(theirs)
    assert ours.corrwith(theirs).median() > 0.88
