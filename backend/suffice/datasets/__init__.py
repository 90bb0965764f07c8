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
    """Read the images of data folders, COCO files and projects.

    `judgments` is a CSV of yes/no votes on these images, matched by id.
    """
    examples = [example for address in dict.fromkeys(map(str, addresses)) for example in _read(address)]
    if not examples:
        raise SufficeError(f"There are no images in {', '.join(map(str, addresses))}.")
    if judgments is None:
        return examples
    judged = opinions.judged_ambiguous(opinions.read_judgments(judgments))
    if not any(example.id in judged for example in examples):
        raise SufficeError(f"{judgments} settles none of these images. Its ids must be theirs, with three votes each.")
    require_unique([example for example in examples if example.id in judged])
    return [replace(example, judged=judged.get(example.id, example.judged)) for example in examples]


def read_labelled(addresses: Sequence[str], judgments: Path | None, most: int | None) -> list[Example]:
    """Read the images that have a mask or what tells whether they are ambiguous, at most so many of each set."""
    labelled = [example for example in read_examples(addresses, judgments) if example.has_mask or example.has_opinions]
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
    """Pick at most so many images of each set, evenly spaced, and always the same."""
    sets = defaultdict(list)
    for example in examples:
        sets[example.dataset].append(example)
    return [
        found[index]
        for found in sets.values()
        for index in np.linspace(0, len(found) - 1, min(most or len(found), len(found)), dtype=int)
    ]


def require_unique(examples: Iterable[Example]) -> None:
    """Refuse two images with the same id, since judgments name an image by its id alone."""
    first: dict[str, Example] = {}
    for example in examples:
        other = first.setdefault(example.id, example)
        if other is not example:
            raise SufficeError(f"{other.name} and {example.name} have the same id. Judge each set by itself.")


def agreement(examples: Iterable[Example]) -> opinions.Agreement:
    """Count how often the judges and the drawings agree on whether an image is ambiguous."""
    pairs = []
    for example in examples:
        if example.judged is not None and example.has_drawings:
            try:
                pairs.append((example.judged, opinions.drawn_ambiguous(example.load()[1].drawings)))
            except ImageError as error:
                log.warning("%s is left out. %s", example.name, error)
    return opinions.Agreement.of(pairs)


def _read(address: str) -> list[Example]:
    """Read one data folder, COCO file or project."""
    if Workspace.is_project(address):
        workspace = Workspace()
        opened = workspace.project(address)
        return project.read(opened, address, workspace.settings_for(opened.key).kind)
    path = Path(address)
    if not path.exists():
        raise SufficeError(f"{address} does not exist. Give a data folder, a COCO file, or label-studio:ID.")
    return folder.read(path) if path.is_dir() else coco.read(path)
