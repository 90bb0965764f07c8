"""Class votes against crowd-kit's Dawid-Skene, on simulated teams in which one person confuses two classes.

Usage: python benchmarks/votes.py COCO_FILE...      (needs `pip install crowd-kit`)

The outlines are the true ones. The peers are told which masks show the same object, and Suffice has to match them.
"""

import sys
from collections import defaultdict
from statistics import fmean

import numpy as np
import pandas as pd
from crowdkit.aggregation import DawidSkene, MajorityVote

from suffice.consensus.findings import lined_up
from suffice.consensus.verdict import decide
from suffice.datasets import finished_sets, read_sets
from suffice.evaluate.instances.course import TABLE
from suffice.evaluate.instances.scene import Scene
from suffice.evaluate.teams.people import poor_team
from suffice.evaluate.teams.work import ImageWork
from suffice.measure.claims import TaskClaims
from suffice.measure.evidence import Evidence
from suffice.workspace import Workspace

SEEDS = 3
# The shares of the images that have ground truth, and that all three people answer. Two people answer the others.
DESIGNS = {"two people": (0, 0), "two, and 5 % gold": (0.05, 0), "two, and 20 % by three": (0, 0.2), "three": (0, 1)}


def answered(scene, team, gold, by_three, random):
    image, luck = ImageWork(scene), random.random()
    if luck < gold:
        image.add_truth()
    for number in random.permutation(len(team))[: 3 if luck < gold + by_three else 2]:
        image.answers[str(number)] = [(team[number].name, team[number].answer(scene, "polygon").marks, None)]
    return image


def ours(images):
    """Return the class of each object, by its image's row and its place there."""
    answers = [image.submissions() for image in images]
    trust, labels = Evidence.of(TaskClaims(lined_up(each, "instances")) for each in answers).trust, {}
    for row, image in enumerate(images):
        objects = decide(list(map(trust.weigh, answers[row])), "instances").objects
        for found in sorted(objects, key=lambda found: not found.is_chosen):
            answer, key = found.region.origin
            labels.setdefault(f"{row} {image.answers[answer][-1][1][key].place}", found.region.label)
    return labels


def shares_right(images):
    """Score the objects that anyone has marked on the images without ground truth."""
    rows = [
        (f"{row} {mark.place}", person, mark.label, image.scene.objects[mark.place].label, "truth" in image.answers)
        for row, image in enumerate(images)
        for key, ((person, marks, _),) in image.answers.items()
        for mark in marks.values()
        if key != "truth"
    ]
    table = pd.DataFrame(rows, columns=["task", "worker", "label", "true", "is_gold"])
    objects = table.groupby("task").first()
    gold, scored = objects.true[objects.is_gold], objects.true[~objects.is_gold]
    found = {
        "Suffice": ours(images),
        "Dawid-Skene": DawidSkene().fit_predict(table, gold if len(gold) else None),
        "Majority": MajorityVote().fit_predict(table),
    }
    return {name: fmean(labels.get(task) == true for task, true in scored.items()) for name, labels in found.items()}


def main(files):
    workspace, figures = Workspace(), defaultdict(list)
    for images in finished_sets(read_sets(files, "instances", None)).values():
        scenes = [Scene(image, 0, workspace.models(workspace.settings), workspace.store) for image in images]
        for seed in range(SEEDS):
            team, random = poor_team(images, TABLE, seed), np.random.default_rng(seed)
            for design, shares in DESIGNS.items():
                figures[design].append(shares_right([answered(scene, team, *shares, random) for scene in scenes]))
    for design, runs in figures.items():
        print(design, {name: round(fmean(run[name] for run in runs), 3) for name in runs[0]})


if __name__ == "__main__":
    main(sys.argv[1:])
