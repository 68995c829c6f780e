"""Prints how often unchanged features reach p < 0.05, as docs/auto-correct.md gives it."""

import numpy as np
from scipy import stats

from tests.core.steps.correct.auto.auto_runs import (
    biology,
    loud_run,
    p_values,
    plates,
    shifted,
    with_a_trend,
)
from tests.core.steps.correct.runs import correct

RUNS, CHANGED = 100, 50


def varied_subjects(seed):
    logs, sheet = loud_run(seed)
    return logs + biology(logs, sheet, 0.3, seed), sheet


DESIGNS = {
    "2 batches of 81": loud_run,
    "The same, with varied subjects": varied_subjects,
    "1 batch of 33": lambda seed: loud_run(seed, 33, 1),
    "20 batches of 9": plates,
}


def false_share(kind, logs, sheet, seed, effect):
    if effect == "age":
        logs = correct(kind, *with_a_trend(logs, sheet, seed, np.log2(1.1)))[0]
        samples = sheet["type"] == "sample"
        p = stats.pearsonr(logs[samples], sheet.loc[samples, ["age"]], axis=0).pvalue
    else:
        logs = shifted(logs, sheet["group"] == "b", np.full(CHANGED, np.log2(effect)))
        p = p_values(correct(kind, logs, sheet)[0], sheet)
    return np.mean(p[CHANGED:] < 0.05)


if __name__ == "__main__":
    for name, make in DESIGNS.items():
        cells = [
            "{:.1%} ({:.1%})".format(
                *(
                    np.mean([false_share(kind, *make(s), s, effect) for s in range(RUNS)])
                    for kind in ("auto_correct", "qc_rsc")
                )
            )
            for effect in (1.0, 1.2, "age")
        ]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
