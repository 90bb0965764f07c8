"""The diversity captured against the redundant effort spent (Gurari et al., section 5), on people's real answers."""

import logging
import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from suffice.consensus.diversity import boundary_distance, diversities, region_distance
from suffice.consensus.findings import Findings, examine
from suffice.datasets.example import Example
from suffice.domain.budget import Budget
from suffice.domain.forecasts import ChanceScale, Forecast
from suffice.domain.submissions import Region, Submission
from suffice.domain.tasks import Answer, Task
from suffice.errors import ImageError, SufficeError
from suffice.evaluate.curves import PAPER, PERFECT, SCHEDULER, Panel, SpendingCurve
from suffice.evaluate.papers.ambiguity import salient_objects
from suffice.evaluate.simulation import Simulation
from suffice.forecast.forecaster import Forecaster
from suffice.imaging.images import Mask
from suffice.imaging.patches import Patch
from suffice.imaging.shapes import bounding_box, fill
from suffice.planning.disagreement import surprise
from suffice.runtime.progress import Track
from suffice.runtime.threads import in_threads, one_core_a_thread
from suffice.settings import Settings
from suffice.store.applied_plan import Work
from suffice.tools import POLYGON
from suffice.workspace import Workspace

log = logging.getLogger(__name__)

MEASURES = {"Region diversity": region_distance, "Boundary diversity": boundary_distance}
EFFORTS = np.array([0, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.5, 0.65, 0.8, 1])  # of all redundant answers
ONLY_OPINIONS = {"strategy": "joint", "balance": 1, "ambiguity_threshold": 0}  # every answer is an exact polygon
GRID = np.linspace(0, 1, 201)


@dataclass(frozen=True)
class AnsweredImage:
    """One image with several people's answers, in the order in which they would be bought."""

    forecast: Forecast
    salient_objects: int
    findings: list[Findings]  # after each answer
    box_agreement: list[float]  # the mean IoU of the answers' bounding boxes, after each but the first
    diversity: np.ndarray  # by measure and answer


def compare(
    examples: Sequence[Example], orders: int, workspace: Workspace, settings: Settings, track: Track
) -> list[Panel]:
    """Replay every method on each data set, and return a panel for each set and measure of diversity.

    The people of each image come in so many random `orders`, and each curve is the mean over those.
    """
    people = 1 + settings.extra_annotators
    settings = settings.updated({"kind": "foreground", "annotators": people} | ONLY_OPINIONS)
    forecaster = workspace.models(settings).forecaster
    sets: dict[str, list[list[AnsweredImage]]] = {}  # by data set, image and order
    with one_core_a_thread():
        reading = in_threads(lambda example: _read(example, orders, forecaster, settings), examples)
        for in_orders, example in zip(track(reading, "Reading answers", len(examples)), examples, strict=True):
            if in_orders:
                sets.setdefault(example.dataset, []).append(in_orders)
    if not sets or people < 2:
        raise SufficeError(f"No image has answers from {people} people to compare. See --extra-annotators.")

    scale = forecaster.scale(settings)
    panels = []
    for name, by_image in sets.items():
        by_order = track(zip(*by_image, strict=True), f"Replaying {name}", orders)
        replays = [(images, _purchases(images, scale, settings)) for images in by_order]
        for index, measure in enumerate(MEASURES):
            found = [
                _curves(np.array([image.diversity[index] for image in images]), purchases)
                for images, purchases in replays
            ]
            means = {method: _mean([curves[method] for curves in found]) for method in found[0]}
            panels.append(Panel(name, len(by_image), measure, means))
    return panels


def _read(example: Example, orders: int, forecaster: Forecaster, settings: Settings) -> list[AnsweredImage]:
    """Return the image with its answers in so many random orders, or nothing if too few people drew on it."""
    try:
        image, marks = example.load()
    except ImageError as error:
        log.warning("%s is left out. %s", example.name, error)
        return []
    masks = [drawing.mask for drawing in marks.drawings if drawing.mask.any()]
    if len(masks) < settings.annotators:
        return []
    forecast = forecaster.of_image(image, settings)
    saliency = forecaster.saliency(image)
    random = np.random.default_rng(zlib.crc32(example.id.encode()))
    in_orders = []
    for _ in range(orders):
        drawn = [masks[index] for index in random.permutation(len(masks))[: settings.annotators]]
        by_mask = _findings_in_turn(drawn, surprise(drawn[0], saliency))
        by_box = _findings_in_turn([fill(bounding_box(mask), *mask.shape) for mask in drawn], None)
        box_agreement = [float(np.mean(findings.agreement)) for findings in by_box[1:]]
        diversity = np.array([diversities(drawn, distance) for distance in MEASURES.values()])
        in_orders.append(AnsweredImage(forecast, salient_objects(saliency), by_mask, box_agreement, diversity))
    return in_orders


def _findings_in_turn(masks: Sequence[Mask], unexpected: float | None) -> list[Findings]:
    """Return the findings after the first answer, after the first two, and so on."""
    answers = [Submission([Region(Patch.of(mask))], annotator=str(place)) for place, mask in enumerate(masks)]
    return [examine(answers[:count], "foreground", unexpected) for count in range(1, len(answers) + 1)]


def _purchases(images: Sequence[AnsweredImage], scale: ChanceScale, settings: Settings) -> dict[str, np.ndarray]:
    """Return, for each method that needs no hindsight, the number of answers that it buys, by budget and image."""

    def perform(row: int, work: Work, task: Task) -> tuple[Answer, Findings]:
        answer = Answer(str(task.answered), (work.tool,), settings.polygon_seconds, confidences=(None,))
        return answer, images[row].findings[work.annotators - 1]

    forecasts = [image.forecast for image in images]
    most = settings.annotators
    budgets = (1 + EFFORTS * (most - 1)) * len(images) * settings.polygon_seconds
    runs = (Simulation(forecasts, perform, settings, scale, POLYGON.name).run(Budget(budget)) for budget in budgets)
    by_mask = [[np.mean(findings.agreement) for findings in image.findings[1:]] for image in images]
    return {
        SCHEDULER: np.array([[task.answered for task in tasks] for tasks in runs]),
        PAPER: _highest_first(np.array([forecast.ambiguity for forecast in forecasts]), most),
        "Most salient objects first": _highest_first(np.array([image.salient_objects for image in images]), most),
        "Until they agree, by box": _until_they_agree(np.array([image.box_agreement for image in images])),
        "Until they agree, by mask": _until_they_agree(np.array(by_mask)),
        "Uniform redundancy": np.tile(np.arange(1, most + 1)[:, None], len(images)),
    }


def _highest_first(scores: np.ndarray, most: int) -> np.ndarray:
    """Buy `most` answers for the image with the highest score, then for the two highest, and so on."""
    places = np.argsort(np.argsort(-scores, kind="stable"))
    return np.asarray(1 + (most - 1) * (places < np.linspace(0, len(scores), len(GRID))[:, None]))


def _until_they_agree(agreement: np.ndarray) -> np.ndarray:
    """Buy two answers, and more while their mean IoU is below a threshold, which is swept over all that occur."""
    thresholds = np.append(np.quantile(agreement, GRID), np.inf)
    return np.asarray(2 + (agreement[:, :-1] < thresholds[:, None, None]).cumprod(axis=2).sum(axis=2))


def _curves(diversity: np.ndarray, purchases: dict[str, np.ndarray]) -> dict[str, SpendingCurve]:
    """Return each method's curve by the paper's equation 1, as a share of what every answer would capture.

    `diversity` is by image and answer.
    """
    count, most = diversity.shape
    so_far = np.pad(diversity.cumsum(axis=1), ((0, 0), (1, 0))) / (diversity.sum() or 1)
    found = {
        method: SpendingCurve((answers - 1).mean(axis=1) / (most - 1), so_far[np.arange(count), answers].sum(axis=1))
        for method, answers in (purchases | {PERFECT: _highest_first(diversity[:, 1:].sum(axis=1), most)}).items()
    }
    return found | {"Random": SpendingCurve(np.array([0, 1]), so_far[:, [1, most]].sum(axis=0))}


def _mean(curves: Sequence[SpendingCurve]) -> SpendingCurve:
    """Average the curves over the efforts at which all of them have a value."""
    efforts = GRID[max(curve.spent.min() for curve in curves) - 1e-9 <= GRID]
    return SpendingCurve(efforts, np.mean([np.interp(efforts, curve.spent, curve.reached) for curve in curves], axis=0))
