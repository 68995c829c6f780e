"""The jobs that have a peer and a target, through the API or as a whole process."""

import sys
from dataclasses import replace
from functools import cache, partial

import metabodesk as md
from metabodesk.core.recipe.catalogue import analysis_kinds, step_kinds
from metabodesk.io.exporting.table_writer import write_table
from tests.benchmarks import peers
from tests.benchmarks.inputs import write_files
from tests.benchmarks.peers import in_r, seconds
from tests.support import run

KINDS = step_kinds() | analysis_kinds()


def command_line(files, folder, *options, repeats=1):
    words = ("run", *files, "--out", folder / "out", *options)
    return peers.process(sys.executable, "-m", "metabodesk", *words, repeats=repeats)


def rows(study, folder):
    """Each job: its name, the least times faster, and functions that time ours and the peer."""
    standard = md.Recipe.preset("standard")
    scaled = md.run(study, replace(standard, analyses=())).processed.study
    logged, files = run(study, KINDS["log"]()).processed.study, write_files(study, folder)
    frame, book = scaled.to_frame(), folder / "ours.xlsx"

    def ours(kind, on=study, **settings):
        return lambda: seconds(lambda: run(on, KINDS[kind](**settings)), 5)

    def theirs(job):
        return lambda: in_r(job, study, folder)

    def reading(name, table):
        return (
            f"read CSV/{name}",
            1.5,
            lambda: seconds(lambda: md.read(table, files[1]), 7),
            lambda: peers.pandas_read(table),
        )

    @cache
    def without_report():
        return command_line(files, folder, "--no-report", repeats=5)

    write_table(study.to_frame().T, turned := folder / "turned.csv")
    one_validation = {"components": 3, "folds": 7, "repeats": 1, "permutations": 1000}
    return [
        ("qc_rsc", 25, ours("qc_rsc"), theirs("spline")),
        ("auto_correct", 6, ours("auto_correct"), theirs("spline")),
        ("qc_rlsc", 50, ours("qc_rlsc"), theirs("loess")),
        ("qc_svr", 15, ours("qc_svr"), theirs("svr")),
        ("qc_rfsc", 10, ours("qc_rfsc"), theirs("forest")),
        ("serrf", 5, ours("serrf"), theirs("serrf")),
        ("impute_knn", 4, ours("impute_knn"), lambda: peers.fastest_knn(study, folder)),
        ("impute_auto", 4, ours("impute_auto"), lambda: peers.fastest_knn(study, folder)),
        (
            "impute_forest",
            20,
            ours("impute_forest", rounds=1),
            lambda: peers.forest_imputation(study),
        ),
        ("combat", 8, ours("combat", logged), theirs("combat")),
        ("compare", 2, ours("compare", logged, test="moderated"), theirs("limma")),
        ("pca", 1, ours("pca", scaled), lambda: peers.randomized_pca(scaled)),
        (
            "plsda",
            100,
            ours("plsda", scaled, **one_validation),
            lambda: peers.ikpls_permutations(scaled),
        ),
        reading("samples in rows", files[0]),
        reading("samples in columns", turned),
        (
            "write CSV",
            10,
            lambda: seconds(lambda: write_table(frame, folder / "ours.csv")),
            lambda: peers.pandas_write(frame, folder / "theirs.csv"),
        ),
        (
            "workbook",
            3,
            lambda: seconds(partial(md.write_workbook, md.run(study, standard), book)),
            lambda: peers.pandas_excel(book, folder / "theirs.xlsx"),
        ),
        ("standard", 15, lambda: seconds(lambda: md.run(study, standard)), theirs("standard")),
        ("run/no report", 4, without_report, lambda: peers.r_chain(files, folder / "r")),
        # Its peer is the row above: the report may take as long again.
        ("run/with report", 0.5, lambda: command_line(files, folder, repeats=5), without_report),
    ]
