import base64
import gzip
import os
import re
import zlib
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest
from scipy.io import netcdf_file

import metabodesk as md
from metabodesk.core.planning.raw_signal import Scan
from metabodesk.core.progress import Progress
from metabodesk.io.exporting.mzml import write_mzml
from metabodesk.io.raw import markup, numpress
from metabodesk.io.raw.faults import Fault, RawFileError
from tests.support import shared

STARTED = datetime(2024, 3, 4, 9, 30, tzinfo=UTC)
RNG = np.random.default_rng(0)
SCANS = [
    Scan(
        s, np.sort(RNG.uniform(100, 300, 400)), RNG.integers(1, 10**6, 400).astype(float), precursor
    )
    for s, precursor in enumerate([None, None, 205.0972] * 8)
]
MS1 = [scan for scan in SCANS if scan.precursor is None]


@pytest.fixture
def path(tmp_path):
    write_mzml(path := tmp_path / "QC 01.mzML", SCANS, STARTED)
    return path


def fault_of(path):
    with pytest.raises(RawFileError, match=re.escape(path.name)) as caught:
        md.read_raw(path)
    return caught.value


def test_the_shared_formats_give_what_pyopenms_and_pyteomics_do():
    expected = pd.read_csv(shared("raw", "formats", "expected.csv"), index_col="file")
    expected["intensity_sum"] = expected["intensity_sum"].fillna(expected["pyteomics_sum"])
    expected.loc["uv_test_mini.mzML.gz", "ms1"] = 5  # pyopenms counts five UV spectra as MS1
    for name, row in expected.iterrows():
        run = md.read_raw(shared("raw", "formats", name))
        found = {
            "spectra": len(run.scans),
            "ms1": (run.scans["level"] == 1).sum(),
            "chromatograms": len(run.chromatograms),
            "points": run.scans["size"].sum(),
            "intensity_sum": sum(run.spectrum(n).intensity.sum() for n in range(len(run.scans))),
            "chromatogram_sum": sum(each.trace.intensity.sum() for each in run.chromatograms),
            "last_rt_s": 60 * np.nanmax(run.scans["time"], initial=0),
        }
        known = row[list(found)].dropna().to_dict()
        assert {key: found[key] for key in known} == pytest.approx(known, rel=1e-7), name


@pytest.mark.parametrize("name", ["LB12HL_AB", "S30657"])
def test_mzml_and_mzxml_of_one_run_agree(name):
    one, other = (
        md.read_raw(shared("raw", "formats", f"{name}.{e}.gz")) for e in ("mzML", "mzXML")
    )
    for column in ("time", "level", "polarity", "precursor", "tic", "base_mz"):
        assert one.scans[column] == pytest.approx(other.scans[column], rel=1e-5, nan_ok=True)
    assert one.eic(118.0865, polarity="+").tolist() == other.eic(118.0865, polarity=1).tolist()
    assert one.eic(118.0865).max() > 1e6


def test_real_transitions_times_and_resolutions():
    srm = md.read_raw(shared("raw", "formats", "SRM.mzML"))
    [stored] = [each for each in srm.chromatograms if "Q1=481.9 Q3=407.706" in each.name]
    assert srm.eic(481.9, product=407.7).tolist() == stored.trace.intensity.tolist()
    assert srm.tic().sum() == pytest.approx(srm.chromatograms[0].trace.intensity.sum(), rel=0.02)
    unit = md.read_raw(shared("raw", "faahko", "ko15.CDF"))
    assert unit.acquired == datetime(2003, 8, 15, 9, 52, 12, tzinfo=UTC)
    assert unit.is_unit_resolution
    orbitrap = md.read_raw(shared("raw", "falkor", "190715_Poo_TruePooFK180310_Full1.mzML.gz"))
    assert not orbitrap.is_unit_resolution
    assert (orbitrap.eic(138.055) <= orbitrap.bpc()).all()  # its points are listed twice
    assert "no mass spectra" in str(fault_of(shared("raw", "formats", "VARIAN1.CDF")))


def check(run):
    assert run.tic().index.tolist() == pytest.approx([scan.seconds / 60 for scan in MS1])
    assert run.tic().tolist() == [scan.intensity.sum() for scan in MS1]
    assert run.bpc().tolist() == [scan.intensity.max() for scan in MS1]
    for mz in (128, 205.0972, 256.1):
        sums = [scan.intensity[np.abs(scan.mz - mz) <= mz * 4e-3].sum() for scan in MS1]
        assert run.eic(mz, ppm=4000).tolist() == sums
    assert run.spectrum_at(4.2 / 60).mz == pytest.approx(SCANS[4].mz, rel=1e-7)
    [number] = run.fragment_scans(205.097, 0.07, 0.1)
    assert run.spectrum(number).intensity.tolist() == SCANS[5].intensity.tolist()
    assert (run.polarities, run.acquired) == ((1,), STARTED)


POSITIVE = '<cvParam cvRef="MS" accession="MS:1000130" name="positive scan" value=""/>'
GROUPS = f'<referenceableParamGroup id="a"/><referenceableParamGroup id="b">{POSITIVE}'
SPELLINGS = {
    "plain": lambda text: text,
    "one line": lambda text: text.replace("\n", ""),
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "single quotes": lambda text: text.replace('"', "'"),
    "value first": lambda text: re.sub(r'(cvRef="MS" .*?) (value="[^"]*")', r"\2 \1", text),
    "wrapped base64": lambda text: re.sub(r"([\w+/]{76})", "\\1\n", text),
    "comments": lambda text: text.replace("<scanList", "<!-- </spectrum> <binary> --><scanList"),
    "groups": lambda text: text.replace(POSITIVE, '<referenceableParamGroupRef ref="b"/>').replace(
        "<softwareList", f"{GROUPS}</referenceableParamGroup><softwareList"
    ),
    "zone": lambda text: text.replace("09:30:00Z", "11:30:00+02:00"),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("chunk", [997, markup.CHUNK_BYTES])
def test_any_spelling_of_the_xml_gives_the_spectra(path, spelling, chunk, monkeypatch):
    monkeypatch.setattr(markup, "CHUNK_BYTES", chunk)
    monkeypatch.setattr("metabodesk.core.raw.builder._BLOCK_POINTS", chunk)
    path.write_bytes(SPELLINGS[spelling](path.read_text()).encode())
    check(md.read_raw(path))
    path.write_bytes(gzip.compress(path.read_bytes()))
    check(md.read_raw(path))


def test_numpress_as_pyopenms_encodes_it():
    def decoded(method, text):
        return method(base64.b64decode(text))

    assert decoded(numpress.linear, "QUIqAQAAAADJ+kIOkbZqHJg1GtGbkOrYCQuev3A=") == pytest.approx(
        [100.5, 200.25, 200.3, 150, 999.9]
    )
    assert decoded(numpress.positive_integers, "hxYRMELhAASVN3A=").tolist() == [
        0,
        1,
        17,
        123456,
        2e9,
    ]
    assert decoded(numpress.short_logged, "QKvKAAAAAAAAAFEhWHby/w==") == pytest.approx(
        [0, 10, 5e3, 1e8], rel=3e-4
    )


def write_andi(path):
    with netcdf_file(path, "w") as file:
        file.createDimension("scan", 2)
        file.createDimension("point", 300)
        file.experiment_date_time_stamp = "20240304043000-0500"
        file.createVariable("scan_acquisition_time", "d", ["scan"])[:] = 30, 60
        file.createVariable("scan_index", "i", ["scan"])[:] = 0, 100
        file.createVariable("intensity_values", "i", ["point"])[:] = np.arange(300)
        (mz := file.createVariable("mass_values", "h", ["point"]))[:] = 1000 + 20 * np.arange(300)
        mz.scale_factor = np.float64(0.05)


def test_andi_with_scaled_masses(tmp_path):
    write_andi(tmp_path / "gc.cdf")
    run = md.read_raw(tmp_path / "gc.cdf")
    assert run.eic(200.1).to_dict() == {0.5: 0, 1: 150}
    assert run.acquired == STARTED


@pytest.mark.parametrize("kind", ["mzML", "gz", "cdf"])
def test_a_file_that_is_cut_anywhere_is_incomplete(path, kind):
    if kind == "cdf":
        write_andi(path)
    whole = gzip.compress(path.read_bytes()) if kind == "gz" else path.read_bytes()
    for end in (0, 2, 30, 60, *range(250, len(whole) - 9, len(whole) // 23), len(whole) - 4):
        path.write_bytes(whole[:end])
        assert fault_of(path).fault is Fault.GROWING, end
    os.utime(path, (0, 0))
    assert fault_of(path).fault is Fault.TRUNCATED


def test_a_file_with_a_hole_is_damaged(path):
    whole = path.read_bytes()
    starts = [found.start() for found in re.finditer(b"<spectrum ", whole)]
    for first, end in ((starts[5], starts[9]), (starts[-2], whole.index(b"</spectrumList"))):
        path.write_bytes(whole[:first] + bytes(end - first) + whole[end:])
        assert "damaged (a part of it holds only zeros)" in str(fault_of(path))
    path.write_bytes(excerpt := whole[: starts[5]] + whole[starts[9] :])
    assert "damaged (it has 20 of its 24 spectra)" in str(fault_of(path))
    path.write_bytes(excerpt.replace(b'List count="24"', b'List count="20"'))
    assert len(md.read_raw(path).scans) == 20
    path.write_bytes(whole[: starts[9]].ljust(len(whole), b"\0"))  # a copy that is under way
    assert fault_of(path).fault is Fault.GROWING
    path.write_bytes(whole + bytes(100))
    check(md.read_raw(path))


def test_a_file_that_grows_while_it_is_read_is_refused(path):
    def grow(*_):
        if path.stat().st_size == size:
            path.write_bytes(path.read_bytes() + b"\n")

    size = path.stat().st_size
    with pytest.raises(RawFileError, match="still being written"):
        md.read_raw(path, Progress(grow))


@pytest.mark.parametrize("kind", ["mzML", "gz", "cdf"])
def test_spoilt_bytes_give_a_run_or_a_message(path, kind):
    if kind == "cdf":
        write_andi(path)
    else:
        write_mzml(
            path, [s._replace(mz=s.mz[:3], intensity=s.intensity[:3]) for s in SCANS[:4]], STARTED
        )
    whole = gzip.compress(path.read_bytes()) if kind == "gz" else path.read_bytes()
    rng, refused = np.random.default_rng(1), 0
    for _ in range(150):
        spoilt = np.frombuffer(whole, np.uint8).copy()
        spoilt[rng.integers(0, len(whole), 3)] = rng.integers(0, 256, 3)
        path.write_bytes(spoilt.tobytes())
        try:
            md.read_raw(path).tic()
        except RawFileError:
            refused += 1
    assert refused > 10


def test_what_is_no_raw_file_is_named(tmp_path):
    (tmp_path / "a.RAW").write_bytes(b"\x01\xa1F\0i\0n\0")
    (tmp_path / "b.d").mkdir()
    (tmp_path / "c.mzML").write_text("name,mz\n")
    for name in ("a.RAW", "b.d", "c.mzML"):
        assert "MSConvert" in str(fault_of(tmp_path / name))
    assert fault_of(tmp_path / "absent.mzML").fault is Fault.UNREACHABLE


def test_entities_and_oversized_arrays_are_refused(path):
    text = path.read_text()
    zeros = base64.b64encode(zlib.compress(bytes(100 << 20))).decode()
    for changed, message in (
        (text.replace("<mzML", '<!DOCTYPE a [<!ENTITY b "c">]><mzML'), "entities"),
        (text.replace('ArrayLength="400"', 'ArrayLength="4000000000"'), "20,000,000 points"),
        (re.sub("<binary>[^<]*", f"<binary>{zeros}", text, count=1), "times its size"),
        (text.replace('1000574" name="zlib', '1003780" name="zstd'), "unknown encoding"),
    ):
        path.write_text(changed)
        assert message in str(fault_of(path))
    path.write_bytes(gzip.compress(text[:2000].encode() + b" " * (100 << 20)))
    assert "times its size" in str(fault_of(path))
