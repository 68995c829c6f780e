import errno
import json
import os
import subprocess
import sys
import time
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import metabodesk as md
from metabodesk.core.progress import Progress
from metabodesk.core.recipe.edits import Edit, Exclusion, Keep
from metabodesk.core.study.assay import Source
from metabodesk.core.study.study import Origin
from metabodesk.io.project.log import LogEntry, changes
from metabodesk.io.project.project_file import ChangedElsewhere, Project, load_project, save_project
from tests.support import small_frames, small_study


@pytest.fixture
def path(tmp_path):
    return tmp_path / "Étude 一.mdesk"


@pytest.fixture
def project():
    values, sheet = small_frames()
    sheet = sheet.assign(code="007", paid=True, visits=3, limit=np.inf, empty=None, note='=é\n"')
    study = md.Study.from_frames(values, sheet)
    study = replace(
        study,
        origin=np.eye(*values.shape, dtype=np.uint8) * np.uint8(Origin.GAP_FILLED),
        notices=("3 zeros were read as missing.",),
        sources=(Source("D:\\gone\\table.csv", "ab" * 32),),
        not_acquired=("sample99",),
    )
    recipe = md.Recipe.preset("standard").excluding([Exclusion(sample="qc06", reason="leak")])
    look, layout = {"colour_by": "batch"}, {"workspace": "Quality"}
    return Project(study, recipe, (LogEntry("Excluded qc06: leak"),), look, layout)


def test_a_project_reopens_without_its_sources_to_the_same_numbers(project, path):
    save_project(project, path)
    again = load_project(path)
    for part in ("recipe", "log", "look", "layout"):
        assert getattr(again, part) == getattr(project, part)
    for part in ("notices", "sources", "not_acquired", "scale"):
        assert getattr(again.study, part) == getattr(project.study, part)
    np.testing.assert_array_equal(again.study.origin, project.study.origin)
    pd.testing.assert_frame_equal(again.study.samples, project.study.samples)
    pd.testing.assert_frame_equal(again.study.features, project.study.features)
    ours, theirs = (md.run(p.study, p.recipe) for p in (project, again))
    np.testing.assert_array_equal(ours.study.values, theirs.study.values)
    pd.testing.assert_frame_equal(
        ours.tables["compare"], theirs.tables["compare"], check_exact=True
    )


def test_a_processed_study_keeps_its_scale_and_its_exclusions(project, path):
    study = md.run(project.study, project.recipe).processed.study
    save_project(Project(study, md.Recipe()), path)
    again = load_project(path).study
    np.testing.assert_array_equal(again.linear(), study.linear())
    assert list(again.samples.index[again.excluded]) == ["qc06"]


def test_other_programs_can_read_it_without_pickle(project, path):
    save_project(project, path)
    with zipfile.ZipFile(path) as archive:
        values = np.load(archive.open("values.npy"), allow_pickle=False)
        samples = json.loads(archive.read("samples.json"), parse_constant=pytest.fail)
    np.testing.assert_array_equal(values, project.study.values)
    assert samples["ids"][0] == "blank01"


def test_a_version_1_file_opens_for_good():
    """Never write this file again: it stands for the projects that users already have."""
    project = load_project(Path(__file__).with_name("version_1.mdesk"))
    assert project.study.to_frame().loc["S2"].tolist() == [4.0, 64.0]
    assert project.study.features["label"].tolist() == ["β-alanine", "m/z 181.0707 @ 2.50"]
    assert project.study.sources == (Source("C:\\data\\table.csv", "0" * 64),)
    assert project.log == (LogEntry("Excluded S3: spilt", "2027-01-02T09:30:00+01:00"),)
    result = md.run(project.study, project.recipe)
    np.testing.assert_array_equal(result.study.values, [[1, np.nan], [2, 6], [4, 8]])
    assert result.study.samples["group"].tolist() == ["a", "a", "b"]


def test_damage_anywhere_gives_a_message_or_the_very_same_data(project, path):
    save_project(project, path)
    whole, refused = path.read_bytes(), 0
    places = range(0, len(whole), len(whole) // 60)
    flipped = [whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :] for at in places]
    for content in [*flipped, b"", b"sample,f1\n", whole[:-30], whole[: len(whole) // 2]]:
        path.write_bytes(content)
        try:
            again = load_project(path)
        except md.MetaboDeskError as error:
            refused += "is damaged" in str(error) and path.name in str(error)
        else:
            np.testing.assert_array_equal(again.study.values, project.study.values)
            assert again.recipe == project.recipe
    assert refused > 50


@pytest.mark.parametrize("member", ["project.json", "features.json", "origin.npy"])
def test_a_project_that_unpacks_to_many_times_its_size_is_refused(project, path, member):
    save_project(project, path)
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    parts[member] += b" " * 30_000_000
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    with pytest.raises(md.MetaboDeskError, match="unpacks to over"):
        load_project(path)


def test_a_large_project_whose_values_are_all_alike_still_opens(path):
    study = md.Study.from_frames(pd.DataFrame(np.ones((2500, 2000))))
    save_project(Project(study, md.Recipe()), path)
    assert load_project(path).study.values.sum() == 5_000_000


def test_a_newer_format_asks_for_a_newer_version(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("project.json", '{"format": 99, "program": "MetaboDesk 9.0"}')
    with pytest.raises(md.MetaboDeskError, match=r"MetaboDesk 9\.0.*newer version"):
        load_project(path)


def test_the_second_window_to_save_is_told(project, path):
    opened = save_project(project, path)
    save_project(replace(project, look={"colour_by": "age"}), path, over=opened)
    with pytest.raises(ChangedElsewhere):
        save_project(project, path, over=opened)
    assert load_project(path).look == {"colour_by": "age"}


def test_a_save_that_is_overtaken_midway_is_told(project, path):
    opened = save_project(project, path)
    with pytest.raises(ChangedElsewhere):
        save_project(
            project, path, over=opened, progress=Progress(lambda *_: save_project(project, path))
        )


@pytest.mark.parametrize(
    ("code", "remedy"), [(errno.ENOSPC, "Free some space"), (errno.EIO, "Check the drive")]
)
def test_a_full_disk_or_a_lost_share_leaves_the_old_file(project, path, monkeypatch, code, remedy):
    def fail(descriptor):
        raise OSError(code, os.strerror(code))

    save_project(project, path)
    before = path.read_bytes()
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(md.MetaboDeskError, match=remedy):
        save_project(Project(small_study(seed=1), md.Recipe()), path)
    assert [file.read_bytes() for file in path.parent.iterdir()] == [before]


SAVE_FOR_EVER = """
import itertools, sys
import numpy as np, pandas as pd
from metabodesk import Recipe, Study
from metabodesk.core.progress import Progress
from metabodesk.io.project.project_file import Project, save_project

study = Study.from_frames(pd.DataFrame(np.ones((2000, 500))))
for n in itertools.count(1):
    project = Project(study.with_values(study.values * n), Recipe(seed=n))
    save_project(project, sys.argv[1], progress=Progress(lambda *_: n > 1 and print(flush=True)))
"""


def test_killed_while_saving_it_leaves_a_whole_project(path):
    for delay in (0, 0, 0.004, 0.015, 0.04):
        command = [sys.executable, "-c", SAVE_FOR_EVER, str(path)]
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, cwd=Path(__file__).parents[3]
        ) as job:
            assert job.stdout.readline()
            time.sleep(delay)
            job.kill()
        project = load_project(path)
        assert (project.study.values == project.recipe.seed).all()
    drafts = list(path.parent.glob(".*.part"))
    assert drafts, "no kill fell within a save"
    for draft in drafts:
        os.utime(draft, (0, 0))
    save_project(project, path)
    assert list(path.parent.iterdir()) == [path]


def test_the_log_tells_what_was_done_and_undone():
    old = md.Recipe(exclusions=(Exclusion(sample="a"),))
    new = md.Recipe(
        exclusions=tuple(Exclusion(sample=name, reason="leak") for name in "bc"),
        edits=(Edit(sample="d", column="group", value="treated"),),
        keeps=(Keep(feature="f1"),),
    )
    assert [entry.text for entry in changes(old, new)] == [
        "Excluded b, c: leak",
        "Restored a",
        "Kept feature f1 whatever the filters say",
        "Set 'group' of d to 'treated'",
    ]
    assert "Reset 'group' of d to the imported value" in [e.text for e in changes(new, old)]
    assert changes(new, new) == ()
