"""Splits a time course into its time points, so that no subject counts twice."""

from collections.abc import Callable

from metabodesk.core.analyses.univariate.observations import Observations
from metabodesk.core.errors import NotApplicable
from metabodesk.core.numerics.arrays import Texts
from metabodesk.core.recipe.parameters import Picks, param
from metabodesk.core.wording import suggestion


def time_point_parameter() -> str:
    return param(
        "",
        "Time point",
        "Of the main table in a time course; by default the last with the most subjects.",
        picks=Picks.LEVEL,
        of="time",
        advanced=True,
    )


def per_time_point(
    cohort: Observations, labels: Texts, at: str, is_enough: Callable[[Observations], bool]
) -> dict[str, Observations]:
    """Cohorts under the words that end a contrast's name, such as " at T2", the main one first.

    That is `at`, else the last of those with the most subjects. Without a time course there is
    one cohort, under "".
    """
    points = cohort.time_points(labels)
    if at and not cohort.time_column:
        raise NotApplicable(f"The time point '{at}' needs a time column. Choose it under Time.")
    if at and not points:
        points = {time: cohort.only(cohort.times == time) for time in set(cohort.times) - {""}}
    elif not points:
        return {"": cohort}
    usable = {time: part for time, part in points.items() if is_enough(part)}
    if at and at not in usable:
        raise NotApplicable(
            f"Too few subjects were sampled at the time point '{at}'. {suggestion(at, usable)}"
        )
    if not usable:
        raise NotApplicable(
            f"Subjects were followed over '{cohort.time_column}', and no time point has enough of "
            "them to test. Use a linear model, or set Time to off to average each subject."
        )
    main = at or max(reversed(usable), key=lambda time: usable[time].subjects_in(cohort.rows))
    return {f" at {time}": usable[time] for time in [main, *usable]}
