"""Are cheaper masks as good to train on? The same question for sets of many objects, with the proposer as learner."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import partial

import numpy as np

from suffice.domain.budget import Budget
from suffice.domain.prices import Prices
from suffice.domain.proposals import CheckPrices
from suffice.domain.submissions import FinishedImage, MarkedObject
from suffice.errors import SufficeError
from suffice.evaluate.instances.annotator import Annotator
from suffice.evaluate.instances.course import Course
from suffice.evaluate.instances.project import ReplayedProject
from suffice.evaluate.instances.scene import Mark
from suffice.evaluate.recognition import CASCADE, SCHEDULED, TIGHT, Row, result_row
from suffice.evaluate.replay import PAPER_TOOLS
from suffice.propose.learning import FEWEST_IMAGES, learn
from suffice.propose.proposer import Proposer
from suffice.runtime.progress import Track
from suffice.runtime.threads import in_threads, one_core_a_thread
from suffice.segment import Engine
from suffice.settings import Settings
from suffice.tools import POLYGON
from suffice.workspace import Workspace

Answers = list[Mapping[str, Mark]]  # each image's masks


def compare(
    name: str, images: Sequence[FinishedImage], learned: int, scored: int, workspace: Workspace, track: Track
) -> list[Row]:
    """Annotate the set's first images in each way, train a proposer on each, and score those on its last images."""
    learned = min(learned, len(images) - scored)
    if learned < FEWEST_IMAGES:
        raise SufficeError(
            f"{name} has {len(images)} finished images. It takes {FEWEST_IMAGES} to learn from, and {scored} to "
            "score. --scored lowers the second number."
        )
    settings = workspace.settings.updated({"kind": "instances", "strategy": "joint", "annotators": 1, "propose": True})
    course = Course.record(name, images[:learned], 0, workspace, settings, track)
    answers, seconds = _annotate(course, workspace, settings)
    encoder, prices, proposers = workspace.encoder(settings), Prices.assumed(settings).of_checks, {}
    for way, marks in answers.items():
        finished = [scene.answered(found) for scene, found in zip(course.scenes, marks, strict=True) if found]
        model = learn(finished, "instances", encoder, prices, None, track).model
        proposers[way] = Proposer(model, encoder) if model else None

    pixels: Counter[tuple[str | None, str, str]] = Counter()
    count = partial(_count_pixels, proposers, workspace.models(settings).engine, prices)
    with one_core_a_thread():
        for found in track(in_threads(count, images[-scored:]), f"Scoring {name}", scored):
            pixels.update(found)
    rows = []
    for label in sorted({label for (label, _, part), size in pixels.items() if part == "true" and size}, key=str):
        overlaps = {way: pixels[label, way, "both"] / pixels[label, way, "either"] for way in proposers}
        rows.append(result_row(f"{name}/{label}", learned, overlaps, seconds))
    return rows


def _annotate(course: Course, workspace: Workspace, settings: Settings) -> tuple[dict[str, Answers], dict[str, float]]:
    """Return each way's masks and seconds. One annotator does all three, and so overlooks the same objects."""
    annotator, forecaster = Annotator(Prices.assumed(settings)), workspace.models(settings).forecaster
    forecasts = (forecaster.of_image(scene.source.read_image(), settings) for scene in course.scenes)
    tools = {
        TIGHT: [POLYGON.name] * len(course.scenes),
        CASCADE: [forecast.tool_among([spec.name for spec in PAPER_TOOLS]) for forecast in forecasts],
    }
    visits = {way: list(map(annotator.answer, course.scenes, chosen)) for way, chosen in tools.items()}
    answers = {way: [visit.marks for visit in found] for way, found in visits.items()}
    seconds = {way: sum(visit.answer.seconds or 0 for visit in found) for way, found in visits.items()}
    project = ReplayedProject(course, annotator, settings, forecaster.scale(settings))
    project.simulation.run(Budget(seconds[CASCADE]))
    course.save()
    return answers | {SCHEDULED: project.marks}, seconds | {SCHEDULED: float(project.results.seconds.sum())}


def _count_pixels(
    proposers: Mapping[str, Proposer | None], engine: Engine, prices: CheckPrices, source: FinishedImage
) -> dict[tuple[str | None, str, str], int]:
    """Count by class and way the image's pixels that are true, both proposed and true, and either."""
    image = source.read_image()
    size = image.shape[0], image.shape[1]

    def covered(objects: Iterable[MarkedObject], label: str | None) -> np.ndarray:
        mask = np.zeros(size, bool)
        for found in objects:
            if found.label == label:
                mask |= found.patch.whole(*size)
        return mask

    true, counts = source.read_objects(*size) or [], {}
    for way, proposer in proposers.items():
        offered = proposer.propose(image, engine, prices).objects if proposer else ()
        proposed = [MarkedObject(one.mask.unpack(), one.label) for one in offered]
        for label in {found.label for found in [*true, *proposed]}:
            wanted, got = covered(true, label), covered(proposed, label)
            for part, mask in ("true", wanted), ("both", wanted & got), ("either", wanted | got):
                counts[label, way, part] = int(mask.sum())
    return counts
