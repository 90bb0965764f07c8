"""Labelled images: in a folder, a COCO file or a project. docs/training.md describes each."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from suffice.datasets import coco, folder, opinions, project
from suffice.datasets.example import Example
from suffice.errors import ImageError, SufficeError
from suffice.workspace import Workspace

log = logging.getLogger(__name__)


def read_examples(addresses: Sequence[str | Path], judgments: Path | None = None) -> list[Example]:
    """`judgments` is a CSV of yes/no votes on these images, matched by id."""
    examples = [example for address in dict.fromkeys(map(str, addresses)) for example in _read(address)]
    if not examples:
        raise SufficeError(f"There are no images in {', '.join(map(str, addresses))}.")
    if judgments is None:
        return examples
    judged = opinions.judged_ambiguous(opinions.read_judgments(judgments))
    if not any(each.id in judged for each in examples):
        raise SufficeError(f"{judgments} settles none of these images. Its ids must be theirs, with three votes each.")
    require_unique([each for each in examples if each.id in judged])
    return [replace(each, judged=judged.get(each.id, each.judged)) for each in examples]


def read_labelled(addresses: Sequence[str], judgments: Path | None, most: int | None) -> list[Example]:
    """At most that many of each set's images that have a mask, or what tells whether they are ambiguous."""
    labelled = [each for each in read_examples(addresses, judgments) if each.has_mask or each.has_opinions]
    if not labelled:
        raise SufficeError(
            f"No image of {', '.join(addresses)} is labelled. A data set is a folder with images/, and masks/ or "
            "labels.csv. A project needs outlines made by hand, or two people's answers to a task."
        )
    chosen = sample(labelled, most)
    if len(chosen) < len(labelled):
        log.info("Using %d of %d labelled images. --limit changes that.", len(chosen), len(labelled))
    return chosen


def sample(examples: Sequence[Example], most: int | None) -> list[Example]:
    """At most that many of each set, evenly spaced, and always the same."""
    sets = defaultdict(list)
    for example in examples:
        sets[example.dataset].append(example)
    return [
        found[index]
        for found in sets.values()
        for index in np.linspace(0, len(found) - 1, min(most or len(found), len(found)), dtype=int)
    ]


def require_unique(examples: Iterable[Example]) -> None:
    """Judgments name an image by its id alone."""
    first: dict[str, Example] = {}
    for each in examples:
        if (other := first.setdefault(each.id, each)) is not each:
            raise SufficeError(f"{other.name} and {each.name} have the same id. Judge each set by itself.")


def agreement(examples: Iterable[Example]) -> opinions.Agreement:
    pairs = []
    for each in examples:
        if each.judged is not None and each.has_drawings:
            try:
                pairs.append((each.judged, opinions.drawn_ambiguous(each.load()[1].drawings)))
            except ImageError as error:
                log.warning("%s is left out. %s", each.name, error)
    return opinions.Agreement.of(pairs)


def _read(address: str) -> list[Example]:
    if Workspace.is_project(address):
        workspace = Workspace()
        opened = workspace.project(address)
        return project.read(opened, address, workspace.settings_for(opened.key).kind)
    path = Path(address)
    if not path.exists():
        raise SufficeError(f"{address} does not exist. Give a data folder, a COCO file, or label-studio:ID.")
    return folder.read(path) if path.is_dir() else coco.read(path)
