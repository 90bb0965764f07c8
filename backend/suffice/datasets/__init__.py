"""Labelled images: in a folder, a COCO, YOLO or VOC set, or a project. docs/training.md describes each."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from suffice.datasets import coco, folder, opinions, project
from suffice.datasets.example import Example
from suffice.domain.submissions import FinishedImage
from suffice.errors import ImageError, SufficeError, TooFewLabels
from suffice.runtime import plugins
from suffice.runtime.files import read_json
from suffice.settings import Kind
from suffice.sources import labelled
from suffice.workspace import Workspace

log = logging.getLogger(__name__)


def read_examples(
    addresses: Sequence[str | Path], judgments: Path | None = None, kind: Kind | None = None
) -> list[Example]:
    """Read the images of data folders, COCO files, projects and their JSON exports.

    `judgments` is a CSV of yes/no votes on these images, matched by id. `kind` is that of an export's project.
    """
    examples = [example for address in dict.fromkeys(map(str, addresses)) for example in _read(address, kind)]
    if not examples:
        raise SufficeError(f"There are no images in {', '.join(map(str, addresses))}.")
    if judgments is None:
        return examples
    judged = opinions.judged_ambiguous(opinions.read_judgments(judgments))
    if not any(example.id in judged for example in examples):
        raise SufficeError(f"{judgments} settles none of these images. Its ids must be theirs, with three votes each.")
    require_unique([example for example in examples if example.id in judged])
    return [replace(example, judged=judged.get(example.id, example.judged)) for example in examples]


def read_sets(addresses: Sequence[str], kind: Kind | None, limit: int | None) -> list[Example]:
    """Read the first images at each address. Files are often all called the same, so their folders name those sets."""
    examples = []
    for address in dict.fromkeys(addresses):
        name = "/".join(Path(address).resolve().with_suffix("").parts[-2:])
        found = read_examples([address], kind=kind)[:limit]
        examples += [replace(example, dataset=name) for example in found] if Path(address).is_file() else found
    return examples


def read_labelled(addresses: Sequence[str], judgments: Path | None, most: int | None) -> list[Example]:
    """Read the images that have a mask or what tells whether they are ambiguous, at most so many of each set."""
    return labelled_among(read_examples(addresses, judgments), addresses, most)


def finished_images(examples: Iterable[Example]) -> list[FinishedImage]:
    """Return the images on which people have marked every object, for a proposer to learn from."""
    return [
        FinishedImage(example.name, example.read_image, example.read_objects, example.classes)
        for example in examples
        if example.read_objects
    ]


def finished_sets(examples: Iterable[Example]) -> dict[str, list[FinishedImage]]:
    """Return the same by data set, without the sets that have none."""
    by_set: dict[str, list[Example]] = defaultdict(list)
    for example in examples:
        by_set[example.dataset].append(example)
    return {name: images for name, found in by_set.items() if (images := finished_images(found))}


def kind_of(examples: Sequence[Example], usual: Kind) -> Kind:
    """Return the kind of the examples' project. Failing that, they are instances if an image has several objects."""
    stated = next((example.kind for example in examples if example.kind), None)
    return stated or ("instances" if any(len(example.classes) > 1 for example in examples) else usual)


def labelled_among(examples: Iterable[Example], addresses: Sequence[str], most: int | None) -> list[Example]:
    """Return what `read_labelled` does, from the examples that were read at those addresses."""
    usable = [example for example in examples if example.has_mask or example.has_opinions]
    if not usable:
        raise TooFewLabels(
            f"No image of {', '.join(addresses)} is labelled. A data set is a folder with images/, and masks/ or "
            "labels.csv. A project needs outlines made by hand, or two people's answers to a task. "
            "A mask that an engine made cannot show how good the engine is."
        )
    chosen = sample(usable, most)
    if len(chosen) < len(usable):
        log.info("Using %d of %d labelled images. --limit changes that.", len(chosen), len(usable))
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


def _read(address: str, kind: Kind | None) -> list[Example]:
    """Read one data folder, COCO file, project or export."""
    if Workspace.is_project(address):
        workspace = Workspace()
        opened = workspace.project(address)
        return project.read(opened, address, workspace.settings_for(opened.key).kind)
    path = Path(address)
    if not path.exists():
        raise SufficeError(
            f"{address} does not exist. Give a data folder, a COCO, YOLO or VOC set, or label-studio:ID."
        )
    if path.is_dir():
        found = None if folder.has_marks(path) else labelled.read(path)
        return coco.read(found, path.resolve().name) if found else folder.read(path)
    if not labelled.is_json_list(path):
        return coco.read(labelled.read(path) or labelled.of_coco(read_json(path), path), path.stem)
    workspace = Workspace()
    archive = workspace.server(plugins.USUAL_SERVER).archive(path, None)
    return project.read_archive(archive, path.stem, kind or workspace.settings.kind)
