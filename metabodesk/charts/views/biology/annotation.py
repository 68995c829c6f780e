"""What the annotation found."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from metabodesk.charts.chart import Axis, Chart
from metabodesk.charts.marks import horizontal_bars, named_axis
from metabodesk.charts.scene import Scene
from metabodesk.charts.view import Workspace, view
from metabodesk.core.compounds.identities import Match
from metabodesk.core.errors import NotApplicable
from metabodesk.core.steps.annotate.annotate import Annotations
from metabodesk.core.study.feature_columns import feature_texts
from metabodesk.core.wording import capitalised

_MOST_CLASSES = 15


def _counted(groups: dict[str, list[str]], colours: list[str], caption: str) -> Chart:
    sizes = np.array([len(ids) for ids in groups.values()], float)
    members = np.fromiter(map(tuple, groups.values()), object)
    bars = (
        horizontal_bars(sizes, np.array(colours) == colour, colour, ids=members)
        for colour in dict.fromkeys(colours)
    )
    names = named_axis((f"{name} ({len(ids):,})" for name, ids in groups.items()), inverted=True)
    return Chart.single(Axis("Features"), names, bars, caption)


@view("Matches", places={Workspace.STEP: 0}, rank=10)
def compound_matches(scene: Scene, annotations: Annotations) -> Chart:
    by_match: dict[Match, list[str]] = {match: [] for match in Match}
    for feature, found in annotations.identities.items():
        by_match[found.match].append(feature)
    by_match = {match: ids for match, ids in by_match.items() if ids}
    firsts = (annotations.identities[ids[0]] for ids in by_match.values())
    colours = ["accent" if f.compound else "warn" if f.candidates else "faint" for f in firsts]
    groups = {capitalised(match or "no match"): ids for match, ids in by_match.items()}
    hint = "To accept or correct them: Data > Compounds > Review Names"
    return replace(_counted(groups, colours, ""), hint=hint)


@view("Compound classes", places={Workspace.STEP: 1}, rank=10)
def compound_classes(scene: Scene, annotations: Annotations) -> Chart:
    members = defaultdict[str, list[str]](list)
    classes = feature_texts(scene.study, "compound_class")
    for feature, name in zip(
        scene.study.features.index[classes != ""], classes[classes != ""], strict=True
    ):
        members[name].append(feature)
    if not members:
        raise NotApplicable("No feature has a name that tells its class.")
    largest = sorted(members, key=lambda name: -len(members[name]))[:_MOST_CLASSES]
    caption = f"The largest {len(largest)} of {len(members)}" * (len(members) > len(largest))
    return _counted({name: members[name] for name in largest}, ["accent"] * len(largest), caption)
