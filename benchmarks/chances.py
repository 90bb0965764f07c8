"""A tool's mean forecast chance beside how often it suffices: as shipped, and after 50 answers of the project's own.

Usage: python benchmarks/chances.py SET ENGINE
"""

import sys
from dataclasses import replace

import numpy as np

from suffice.datasets import read_examples
from suffice.domain.tasks import Answer, Task
from suffice.evaluate.recordings import record
from suffice.forecast.manifest import PROMPTED
from suffice.planning.estimates import Estimates
from suffice.runtime.progress import silent
from suffice.sources.batch import Batch
from suffice.tools import TOOLS
from suffice.workspace import Workspace

ANSWERS, DRAWS = 50, 20


def chances(recordings, answered, pinned, settings, scale):
    """Return the planner's mean chance of each tool, once those rows are drawn by the `pinned` or forecast tool."""
    tasks = [Task(str(row), str(row), "") for row in range(len(recordings))]
    for row in answered:
        tool = pinned or recordings[row].forecast.tool
        answer = Answer("0", (tool,), None, confidences=(recordings[row].confidences[tool],), id=str(row))
        tasks[row] = replace(tasks[row], answers=(answer,))
    batch = Batch.of(tasks, {task: each.forecast for task, each in zip(tasks, recordings, strict=True)})
    return Estimates.of(batch, {}, settings, scale).chance[:, list(map(TOOLS.index, PROMPTED))].mean(axis=0)


if __name__ == "__main__":
    workspace = Workspace()
    settings = workspace.settings.updated({"engine": sys.argv[2]})
    examples = [each for each in read_examples([sys.argv[1]]) if each.is_test]
    found = list(record(examples, workspace, settings, silent).values())
    scale, random = workspace.models(settings).forecaster.scale(settings), np.random.default_rng(0)
    true = np.mean([[each.ious[tool] >= settings.quality for tool in PROMPTED] for each in found], axis=0)
    samples = [random.permutation(len(found))[:ANSWERS] for _ in range(DRAWS)]
    errors = [np.abs(chances(found, [], None, settings, scale) - true)]
    for pinned in None, "box":
        errors.append(np.abs([chances(found, rows, pinned, settings, scale) for rows in samples] - true).mean(axis=0))
    for row in zip(PROMPTED, true, *errors, strict=True):
        print("{}: suffices {:.3f}, error {:.3f}, after the forecast tools {:.3f}, after boxes {:.3f}".format(*row))
