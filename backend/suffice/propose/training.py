"""Training a network's heads, and scoring each on the images that it has not seen."""

import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

import torch

from suffice.propose.detecting import Detector
from suffice.propose.encoder import Encoder, Features
from suffice.propose.examples import CanvasExample, on_canvases
from suffice.propose.fitting import Drill, Targets, fit_head
from suffice.propose.network import Inputs, Network
from suffice.propose.proposer import Proposer
from suffice.propose.scoring import Outcome
from suffice.propose.trained import HEADS, Design
from suffice.runtime.progress import Track
from suffice.runtime.threads import in_threads, one_core_a_thread

T = TypeVar("T")
R = TypeVar("R")

REDUCED_FROM = 30  # tiles, to whose features the reductions are fitted
MOST_REFINED = 500  # candidates that SAM looks at for the scorecard

_seeding = threading.Lock()


@dataclass
class Training:
    """One training on a fixed set of examples."""

    design: Design
    encoder: Encoder
    examples: Sequence[CanvasExample]
    folds: Mapping[str, int]  # by an example's digest
    track: Track
    _inputs: dict[CanvasExample, Inputs] = field(default_factory=dict, init=False)
    _is_alone: bool = field(default_factory=lambda: threading.current_thread() is threading.main_thread(), init=False)

    def fit(self) -> tuple[Network, list[Outcome]]:
        """Train a new network. Return it with its boxes' outcome on each example, by the head that held that out."""
        with _seeding, torch.random.fork_rng(devices=[]):
            torch.manual_seed(0)
            network = Network(len(self.design.classes))
        some = self.examples[: max(4, REDUCED_FROM // self.examples[0].tiles)]
        network.fit_reductions(self._each(self._features, some, "Encoding the first examples"))
        inputs = self._each(lambda example: network.inputs(self._features(example)), self.examples, "Encoding examples")
        self._inputs = dict(zip(self.examples, inputs, strict=True))
        drills = {
            example: Drill(inputs, Targets.of(example.objects, self.design.classes, *example.canvas.shape[:2]))
            for example, inputs in self._inputs.items()
        }

        def fit(head: int) -> None:
            seen = [drill for example, drill in drills.items() if self.folds[example.digest] != head]
            fit_head(network.head(head), seen or list(drills.values()), head, self._pause)

        self._each(fit, range(HEADS), "Training the proposer")
        detector = Detector(self.design, self.encoder)

        def outcome(example: CanvasExample) -> Outcome:
            maps = network.read(self._inputs[example], self.folds[example.digest])
            return Outcome.of(detector.boxes(maps), example.objects)

        return network, self._each(outcome, self.examples, "Scoring the proposer")

    def outcomes_of(self, old: Proposer) -> list[Outcome]:
        """Return the outcomes of another proposer's boxes on the same images, again by the heads that held them out."""
        design, examples = old.model.design, self.examples
        if design.zoom != self.design.zoom:
            examples = on_canvases([example.source for example in examples], design.kind, design.zoom, self.track)

        def outcome(example: CanvasExample) -> Outcome:
            inputs = old.network.inputs(self._features(example))
            maps = old.network.read(inputs, self.folds.get(example.digest, 0))
            return Outcome.of(Detector(design, self.encoder).boxes(maps), example.objects)

        return self._each(outcome, examples, "Scoring the earlier proposer")

    def refined_outcomes(self, network: Network) -> list[Outcome]:
        """Return the outcomes after SAM's second opinion, on as many examples as there is time for."""
        detector = Detector(self.design, self.encoder)
        chosen, asked = [], 0
        for example in sorted(self.examples, key=lambda example: example.digest):  # which is a random order
            if asked < MOST_REFINED:
                chosen.append((example, maps := network.read(self._inputs[example], self.folds[example.digest])))
                asked += len(detector.boxes(maps))

        def outcome(place: int) -> Outcome:
            example, maps = chosen[place]
            return Outcome.of(detector.masks(maps, example.canvas), example.objects)

        return self._each(outcome, range(len(chosen)), "Scoring the proposer's masks")

    def _features(self, example: CanvasExample) -> Features:
        return self.encoder.features(example.canvas)

    def _each(self, work: Callable[[T], R], items: Sequence[T], description: str) -> list[R]:
        """Do the work on every core, unless this runs beside a backend, whose prompts must keep them."""
        if not self._is_alone:
            return list(map(work, self.track(items, description, len(items))))
        with one_core_a_thread():
            return list(self.track(in_threads(work, items), description, len(items)))

    def _pause(self) -> None:
        """Let the tracker of a background job hold up the training, or end it."""
        if not self._is_alone:
            list(self.track([None], "Training the proposer", 1))
