"""How well the proposer finds a team's objects, after so many finished images.

Besides precision, recall and F1, its table has these columns:

- `peer_f1` is that of a matcher which needs no training, at the threshold that suits the scored images best.
- `hit_iou` is the mean IoU of the right proposals, and `drawn_box_iou` that of masks from tight boxes.
  `same_objects_gap` is the second less the first, on objects that have both.
- `chance_error` is the mean gap between the chances and how often they came true, in ten bins.
- `count_error` is the summed error of each image's expected number of objects, as a share of the objects.
"""

import logging
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from statistics import fmean

import numpy as np

from suffice.datasets import finished_sets
from suffice.datasets.example import Example
from suffice.domain.prices import Prices
from suffice.domain.proposals import Proposals
from suffice.domain.submissions import FinishedImage, MarkedObject
from suffice.errors import ImageError, SufficeError
from suffice.evaluate.matcher import Answers, Matcher
from suffice.imaging.shapes import iou
from suffice.propose.examples import as_kind, in_order_of_use, on_canvases, zoom_for
from suffice.propose.learning import FEWEST_IMAGES, learn
from suffice.propose.proposer import Proposer
from suffice.propose.scoring import Outcome
from suffice.runtime.progress import Track, silent
from suffice.runtime.threads import in_threads, one_core_a_thread
from suffice.workspace import Workspace

log = logging.getLogger(__name__)

FEWEST_SCORED = 25  # images of a set, which are never learned from unless fewer are asked for
COMPARED = 4  # true objects of an image, which are also outlined from a drawn box
BINS = 10  # of chances

Row = dict[str, object]


@dataclass(frozen=True)
class Trial:
    """What the proposer and its peer made of one image."""

    proposals: Proposals
    outcome: Outcome
    compared: list[tuple[float, float]]  # the IoU of some hits, and of the same objects from a drawn box
    drawn: list[float]  # the IoU from a drawn box of some true objects, whether or not they were hit
    peer: Outcome | None


@dataclass(frozen=True)
class Rivals:
    """The proposer and its peer, after the same finished images."""

    images: int
    proposer: Proposer
    seconds: int  # of CPU time, to learn from images that are encoded already
    peer: Matcher | None


@dataclass(frozen=True)
class Evaluation:
    """Scores the proposer on sets of finished images. Each set's first images are learned from, and its last scored."""

    workspace: Workspace
    scored: int  # images of each set, at most
    with_peer: bool
    track: Track

    def tables(self, examples: Sequence[Example], sizes: Sequence[int]) -> tuple[list[Row], list[Row]]:
        """Return a row for each set and size, and one for each size with the mean over the sets."""
        fewest_scored = min(self.scored, FEWEST_SCORED)
        rows: dict[int, list[Row]] = {size: [] for size in sizes}
        pooled: dict[int, list[Trial]] = {size: [] for size in sizes}
        for name, images in _sets(examples, fewest_scored).items():
            most = min(max(sizes), len(images) - fewest_scored)
            rivals, scored = [self._learn(images[: min(size, most)]) for size in rows], images[most:][-self.scored :]
            with one_core_a_thread():
                by_image = list(self.track(in_threads(partial(self._trials, rivals), scored), "Proposing", len(scored)))
            for place, size in enumerate(rows):
                trials, seconds = [found[place] for found in by_image if found], rivals[place].seconds
                row = {"set": name, "finished": rivals[place].images, **_figures(trials), "training_seconds": seconds}
                log.info("%s", ", ".join(f"{key} {value}" for key, value in row.items()))
                rows[size].append(row)
                pooled[size] += trials
        means = [
            {"finished": size, **_mean(rows[size]), "pooled_chance_error": _chance_error(pooled[size])} for size in rows
        ]
        return [row for of_size in rows.values() for row in of_size], means

    def _learn(self, images: Sequence[FinishedImage]) -> Rivals:
        settings = self.workspace.settings
        encoder, ordered = self.workspace.encoder(settings), in_order_of_use(images)
        canvases = [
            each.canvas for each in on_canvases(ordered, settings.kind, zoom_for(ordered, settings.kind), silent)
        ]
        with one_core_a_thread():
            deque(self.track(in_threads(encoder.features, canvases), "Encoding", len(canvases)), maxlen=0)
        started = time.process_time()
        lesson = learn(images, settings.kind, encoder, Prices.assumed(settings).of_checks, None, self.track)
        seconds = round(time.process_time() - started)
        if lesson.model is None:
            raise SufficeError(lesson.summary)
        peer = Matcher.of(on_canvases(ordered, settings.kind, 1, silent), encoder) if self.with_peer else None
        return Rivals(len(images), Proposer(lesson.model, encoder), seconds, peer)

    def _trials(self, rivals: Sequence[Rivals], source: FinishedImage) -> list[Trial]:
        """Try all the rivals on one image, while the engine still has it encoded."""
        settings = self.workspace.settings
        engine, prices = self.workspace.models(settings).engine, Prices.assumed(settings).of_checks
        try:
            image = source.read_image()
            true = as_kind(source.read_objects(*image.shape[:2]) or [], settings.kind)
        except ImageError as error:
            log.warning("%s is left out. %s", source.name, error)
            return []
        drawn = {
            place: iou(engine.segment(image, true[place].patch.box).mask, true[place].patch.whole(*image.shape[:2]))
            for place in np.random.default_rng(0).permutation(len(true))[:COMPARED].tolist()
        }
        trials, answers = [], Answers()
        for each in rivals:
            proposals = each.proposer.propose(image, engine, prices)
            found = [MarkedObject(one.mask.unpack(), one.label, score=one.chance) for one in proposals.objects]
            outcome, peer = Outcome.of(found, true), None
            hits = zip(outcome.ious, outcome.matches, strict=True)
            compared = [(hit, drawn[place]) for hit, place in hits if place in drawn]
            if each.peer:
                peer = Outcome.of(each.peer.find(image, answers)[: 1 if settings.kind == "foreground" else None], true)
            trials.append(Trial(proposals, outcome, compared, list(drawn.values()), peer))
        return trials


def _sets(examples: Sequence[Example], fewest_scored: int) -> dict[str, list[FinishedImage]]:
    """Return each set's finished images, and refuse a set that has too few."""
    sets = {example.dataset: list[FinishedImage]() for example in examples} | finished_sets(examples)
    for name, images in sets.items():
        if len(images) < FEWEST_IMAGES + fewest_scored:
            raise SufficeError(
                f"{name} has {len(images)} finished images. It takes {FEWEST_IMAGES} to learn from, and "
                f"{fewest_scored} to score. --scored lowers the second number."
            )
    return sets


def _figures(trials: Sequence[Trial]) -> Row:
    objects = sum(trial.outcome.objects for trial in trials)
    ious = [each for trial in trials for each in trial.outcome.ious]
    hits = [each for each in ious if each]
    compared = [pair for trial in trials for pair in trial.compared]
    drawn = [each for trial in trials for each in trial.drawn]
    miscounted = sum(abs(trial.proposals.expected - trial.outcome.objects) for trial in trials)
    peer = [trial.peer for trial in trials if trial.peer]
    figures = {
        "precision": len(hits) / max(1, len(ious)),
        "recall": len(hits) / max(1, objects),
        "f1": 2 * len(hits) / max(1, len(ious) + objects),
        "peer_f1": _best_f1(peer) if peer else None,
        "hit_iou": fmean(hits) if hits else None,
        "drawn_box_iou": fmean(drawn) if drawn else None,
        "same_objects_gap": fmean(from_box - proposed for proposed, from_box in compared) if compared else None,
        "chance_error": _chance_error(trials),
        "count_error": miscounted / max(1, objects),
    }
    rounded = {name: None if value is None else round(value, 3) for name, value in figures.items()}
    return {"scored": len(trials), "objects": objects, **rounded}


def _best_f1(outcomes: Sequence[Outcome]) -> float:
    """Return the F1 at the threshold that suits these very images best, which favours the peer."""
    pairs = sorted(
        (-(score or 0), each > 0) for one in outcomes for score, each in zip(one.scores, one.ious, strict=True)
    )
    right = np.cumsum([is_right for _, is_right in pairs])
    return float((2 * right / (np.arange(1, len(pairs) + 1) + sum(one.objects for one in outcomes))).max(initial=0))


def _chance_error(trials: Sequence[Trial]) -> float | None:
    """Return how far the proposals' chances are from how often they come true, on average over tenths of chance."""
    chances = np.array([score for trial in trials for score in trial.outcome.scores], float)
    if not len(chances):
        return None
    hits = np.array([each > 0 for trial in trials for each in trial.outcome.ious])
    errors = np.bincount(np.minimum(chances * BINS, BINS - 1).astype(int), chances - hits)
    return round(float(np.abs(errors).sum() / len(chances)), 3)


def _mean(rows: Sequence[Row]) -> Row:
    """Return the mean of each figure over the sets that have it."""
    names = [name for name in rows[0] if name not in ("set", "finished", "scored", "objects")]
    values = {name: [value for row in rows if isinstance(value := row[name], int | float)] for name in names}
    return {name: round(fmean(found), 3) if found else None for name, found in values.items()}
