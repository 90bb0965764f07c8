"""The diversity captured against the redundant effort spent (Gurari et al., section 5), on people's real answers."""

import logging
import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from suffice.consensus.diversity import boundary_distance, diversities, region_distance
from suffice.consensus.findings import Findings, examine
from suffice.datasets.example import Example
from suffice.domain.forecasts import Forecast
from suffice.domain.submissions import Region, Submission
from suffice.errors import ImageError, SufficeError
from suffice.evaluate.curves import PAPER, PERFECT, SCHEDULER, Panel, SpendingCurve
from suffice.evaluate.simulation import Simulation
from suffice.imaging.images import Mask
from suffice.imaging.patches import Patch
from suffice.imaging.shapes import bounding_box, fill
from suffice.planning.disagreement import surprise
from suffice.runtime.progress import Track
from suffice.runtime.threads import in_threads, one_core_a_thread
from suffice.settings import Settings
from suffice.store.applied_plan import Work
from suffice.workspace import Workspace

log = logging.getLogger(__name__)

MEASURES = {"Region diversity": region_distance, "Boundary diversity": boundary_distance}
EFFORTS = np.array([0, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.5, 0.65, 0.8, 1])  # of all redundant answers
ONLY_OPINIONS = {"strategy": "joint", "balance": 1, "ambiguity_threshold": 0}  # every answer is an exact polygon
GRID = np.linspace(0, 1, 201)


@dataclass(frozen=True)
class Panelled:
    """One image's answers, in the order in which they would be bought."""

    forecast: Forecast
    findings: list[Findings]  # after each
    box_agreement: list[float]  # after each but the first
    diversity: np.ndarray  # by measure and answer


def compare(
    examples: Sequence[Example], orders: int, workspace: Workspace, settings: Settings, track: Track
) -> list[Panel]:
    """The people of each image come in so many random `orders`, and each curve is the mean over those."""
    people = 1 + settings.extra_annotators
    settings = settings.updated({"kind": "foreground", "annotators": people} | ONLY_OPINIONS)
    with one_core_a_thread():
        reading = in_threads(lambda each: _read(each, people, orders, workspace, settings), examples)
        read = [(e.dataset, r) for r, e in zip(track(reading, "Reading answers", len(examples)), examples, strict=True)]
    sets = {name: [each for dataset, each in read if dataset == name and each] for name, found in read if found}
    if not sets or people < 2:
        raise SufficeError(f"No image has answers from {people} people to compare. See --extra-annotators.")
    panels = []
    for name, images in sets.items():
        draws = track(zip(*images, strict=True), f"Replaying {name}", orders)
        bought = [(draw, _purchases(draw, workspace, settings)) for draw in draws]
        for index, measure in enumerate(MEASURES):
            found = [_curves(np.array([each.diversity[index] for each in draw]), how) for draw, how in bought]
            means = {method: _mean([each[method] for each in found]) for method in found[0]}
            panels.append(Panel(name, len(images), measure, means))
    return panels


def _read(example: Example, people: int, orders: int, workspace: Workspace, settings: Settings) -> list[Panelled]:
    try:
        image, marks = example.load()
    except ImageError as error:
        log.warning("%s is left out. %s", example.name, error)
        return []
    masks = [each.mask for each in marks.drawings if each.mask.any()]
    if len(masks) < people:
        return []
    forecast, saliency = (
        workspace.models(settings).forecaster.of_image(image, settings),
        workspace.models(settings).forecaster.saliency(image),
    )
    chance, found = np.random.default_rng(zlib.crc32(example.id.encode())), []
    for _ in range(orders):
        drawn = [masks[index] for index in chance.permutation(len(masks))[:people]]
        boxes = _as_they_come([fill(bounding_box(each), *each.shape) for each in drawn], None)
        agreement = [float(np.mean(each.agreement)) for each in boxes[1:]]
        diversity = np.array([diversities(drawn, each) for each in MEASURES.values()])
        found.append(Panelled(forecast, _as_they_come(drawn, surprise(drawn[0], saliency)), agreement, diversity))
    return found


def _as_they_come(masks: Sequence[Mask], unexpected: float | None) -> list[Findings]:
    answers = [Submission([Region(Patch.of(mask))], annotator=str(place)) for place, mask in enumerate(masks)]
    return [examine(answers[:count], "foreground", unexpected) for count in range(1, len(answers) + 1)]


def _purchases(images: Sequence[Panelled], workspace: Workspace, settings: Settings) -> dict[str, np.ndarray]:
    """For each method that needs no hindsight, B x N: the answers that each image gets, at each of B budgets."""

    def perform(row: int, work: Work) -> tuple[None, Findings]:
        return None, images[row].findings[work.annotators - 1]

    forecasts, most = [each.forecast for each in images], settings.annotators
    simulation = Simulation(
        forecasts, perform, settings, workspace.models(settings).forecaster.scale(settings), "polygon"
    )
    budgets = (1 + EFFORTS * (most - 1)) * len(images) * settings.polygon_seconds
    by_mask = [[np.mean(each.agreement) for each in image.findings[1:]] for image in images]
    return {
        SCHEDULER: np.array([[task.answered for task in simulation.run(each)] for each in budgets]),
        PAPER: _in_order(np.array([each.ambiguity for each in forecasts]), most),
        "Until they agree, by box": _until_they_agree(np.array([each.box_agreement for each in images])),
        "Until they agree, by mask": _until_they_agree(np.array(by_mask)),
        "Uniform redundancy": np.tile(np.arange(1, most + 1)[:, None], len(images)),
    }


def _in_order(scores: np.ndarray, most: int) -> np.ndarray:
    """A whole panel for the highest, then for the two highest, and so on."""
    places = np.argsort(np.argsort(-scores, kind="stable"))
    return np.asarray(1 + (most - 1) * (places < np.linspace(0, len(scores), len(GRID))[:, None]))


def _until_they_agree(agreement: np.ndarray) -> np.ndarray:
    """Two answers, and more for as long as their mean IoU is below a threshold. It is swept over all that occur."""
    thresholds = np.append(np.quantile(agreement, GRID), np.inf)
    return np.asarray(2 + (agreement[:, :-1] < thresholds[:, None, None]).cumprod(axis=2).sum(axis=2))


def _curves(diversity: np.ndarray, purchases: dict[str, np.ndarray]) -> dict[str, SpendingCurve]:
    """`diversity` is by image and answer. Equation 1, as a share of what every answer would capture."""
    count, most = diversity.shape
    so_far = np.pad(diversity.cumsum(axis=1), ((0, 0), (1, 0))) / (diversity.sum() or 1)
    found = {
        method: SpendingCurve((answers - 1).mean(axis=1) / (most - 1), so_far[np.arange(count), answers].sum(axis=1))
        for method, answers in (purchases | {PERFECT: _in_order(diversity[:, 1:].sum(axis=1), most)}).items()
    }
    return found | {"Random": SpendingCurve(np.array([0, 1]), so_far[:, [1, most]].sum(axis=0))}


def _mean(curves: Sequence[SpendingCurve]) -> SpendingCurve:
    """Over the efforts at which all of them have a value."""
    efforts = GRID[max(each.spent.min() for each in curves) - 1e-9 <= GRID]
    return SpendingCurve(efforts, np.mean([np.interp(efforts, each.spent, each.reached) for each in curves], axis=0))
