import metabodesk as md
from metabodesk.cli import main


def test_a_sequence_alone_cannot_be_processed(tmp_path, capsys):
    path = tmp_path / "queue.csv"
    path.write_text("Bracket Type=4\nSample Type,File Name\nQC,QC_1\nUnknown,S1\n")
    assert md.read(path).samples.index.tolist() == ["QC_1", "S1"]
    assert main(["run", str(path), "--out", str(tmp_path / "out")]) == 2
    assert "queue.csv holds no table of intensities" in capsys.readouterr().err
