"""Comparing the tool forecasts with Jain & Grauman's methods, across sets and within them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import product

import numpy as np

from suffice.datasets.example import Example
from suffice.errors import SufficeError
from suffice.evaluate.comparison import OURS, Comparison, Guesses
from suffice.evaluate.folds import ComparedSamples
from suffice.evaluate.papers.effort import EFFORT, EffortPredictor
from suffice.evaluate.papers.svm import Svm
from suffice.evaluate.papers.tools import TRUE, DifficultyFeatures, global_features
from suffice.forecast.backbone import Backbone
from suffice.forecast.foreground import salient
from suffice.forecast.manifest import PROMPTED, ToolModelKey
from suffice.forecast.network import read_scene
from suffice.imaging.images import Mask
from suffice.runtime.progress import Track
from suffice.runtime.threads import one_core_a_thread
from suffice.segment.engines import build_engine
from suffice.settings import Settings
from suffice.tools import Tool
from suffice.train.samples import Sample, Sampler
from suffice.train.tools import fit_saliency, fit_tools, tabulate

ACROSS, WITHIN = "across sets", "within a set"
BOXED = "Suffice, given a box"
PAPER = "Paper"
BOUND = "Paper, GT-Input"  # the paper's predictor, given the true prompts
GLOBAL = "Global features"


@dataclass(frozen=True)
class ToolResult:
    """How well the methods forecast one tool's masks."""

    comparison: Comparison  # its question is whether a mask's IoU is above the median of its set
    ious: np.ndarray  # the true ones, beside the comparison's rows
    weights: dict[str, float]  # of each feature in the paper's SVM, averaged over the folds


@dataclass(frozen=True)
class EngineResults:
    """The results of one engine under one protocol."""

    title: str
    by_tool: dict[Tool, ToolResult]

    @property
    def comparisons(self) -> list[Comparison]:
        return [result.comparison for result in self.by_tool.values()]


@dataclass
class _Protocol:
    """One way to hold images out, and what Suffice's models made of the images that it held out."""

    name: str
    folds: list[np.ndarray]
    guesses: dict[ToolModelKey, np.ndarray] = field(default_factory=dict)  # a predicted grade and a chance a row
    salient: dict[Sample, Mask] = field(default_factory=dict)
    ease: np.ndarray = field(init=False)  # each row's, by Effort Prediction

    def splits(self, rows: ComparedSamples) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield the rows that a baseline learns from, and the rows of one set that it is then asked about."""
        for held_out, members in product(self.folds, rows.sets):
            if (asked := held_out & members & rows.scored).any():
                yield ~held_out & members if self.name == WITHIN else ~held_out, asked


def compare(
    examples: Sequence[Example], engines: Sequence[str], side: str, folds: int, settings: Settings, track: Track
) -> list[EngineResults]:
    """Train every method on each fold, and return its guesses on the objects that were held out.

    Every fold trains from scratch, its saliency too. With one set there is no comparison across sets.
    """
    loaded = {name: build_engine(name, settings) for name in engines}
    with one_core_a_thread():
        sampler = Sampler(Backbone(settings), loaded, track)
        samples = [sample for sample in sampler.samples(examples) if sample.trials]
        rows = ComparedSamples.of([sample for sample in samples for _ in sample.trials], side, "masks")
        protocols = [_Protocol(WITHIN, rows.folds(folds))]
        if len(rows.sets) > 1:
            protocols.insert(0, _Protocol(ACROSS, rows.sets))
        for protocol in protocols:
            for held_out in protocol.folds:
                _forecast(rows, protocol, held_out, settings.quality, track)
        estimates = {protocol.name: protocol.salient for protocol in protocols}
        difficulty = DifficultyFeatures.of(samples, estimates, loaded, track)
    overall = np.array([global_features(sample.view.small) for sample in rows.samples])
    effort = EffortPredictor.of([sample.example for sample in rows.samples])
    for protocol in protocols:
        protocol.ease = np.zeros(len(rows.samples))
        for seen, asked in protocol.splits(rows):
            protocol.ease[asked] = effort.ease(seen, asked)
    results = []
    for engine, protocol in product(loaded, protocols):
        by_tool = {
            tool: _compare(rows, protocol, engine, tool, difficulty, overall, settings.quality) for tool in PROMPTED
        }
        results.append(EngineResults(f"{engine}, {protocol.name}", by_tool))
    return results


def _forecast(rows: ComparedSamples, protocol: _Protocol, held_out: np.ndarray, quality: float, track: Track) -> None:
    """Train Suffice's models without one fold, and note in the protocol what they make of that fold.

    Within a set, the models are trained on all sets and then further on that one, as `suffice train` would.
    """
    asked = held_out & rows.scored
    seen = list(dict.fromkeys(rows.pick(~held_out)))
    unseen = list(dict.fromkeys(rows.pick(asked)))
    networks, readers = fit_saliency(seen, None, track)
    seen_table = tabulate(seen, readers, track)
    unseen_table = tabulate(unseen, lambda _: networks, track)
    pooled = fit_tools(seen_table, {})
    for members in rows.sets:
        if not (members & asked).any():
            continue
        models = fit_tools(seen_table.rows(members[~held_out]), pooled) if protocol.name == WITHIN else pooled
        for key, model in models.items():
            features = unseen_table.features[key][members[asked]]
            guesses = protocol.guesses.setdefault(key, np.zeros((len(held_out), 2)))
            guesses[members & asked] = np.column_stack(
                [model.regression.predict(features), model.chances(features, quality)]
            )
    for sample in unseen:
        protocol.salient[sample] = salient(sample.view.chances(read_scene(networks, sample.view.tokens)))


def _compare(
    rows: ComparedSamples,
    protocol: _Protocol,
    engine: str,
    tool: Tool,
    difficulty: DifficultyFeatures,
    overall: np.ndarray,
    quality: float,
) -> ToolResult:
    """Set Suffice's guesses for one tool beside the other methods'. `overall` has each row's global features."""
    ious = np.array([trial.ious[engine, tool] for sample in dict.fromkeys(rows.samples) for trial in sample.trials])
    from_truth = difficulty.features[TRUE, engine, tool]
    from_estimate = difficulty.features[protocol.name, engine, tool]
    by_svm, weights = _svm_guesses(rows, protocol, ious, from_truth, from_estimate, overall)
    labels = _above_median(ious, rows, rows.scored)
    methods = {
        OURS: Guesses.of(protocol.guesses[ToolModelKey(engine, tool, False)], ious >= quality),
        BOXED: Guesses.of(protocol.guesses[ToolModelKey(engine, tool, True)], ious >= quality),
        **{name: Guesses.of(columns, labels) for name, columns in by_svm.items()},
        EFFORT: Guesses(protocol.ease),
        "Otsu": Guesses(overall[:, -1]),
        "Random": Guesses(np.random.default_rng(PROMPTED.index(tool)).random(len(ious))),
    }
    comparison = Comparison(f"{engine}, {tool}, {protocol.name}", rows.datasets, rows.groups, labels, methods)
    named_weights = dict(zip(difficulty.names, weights.round(3).tolist(), strict=True))
    return ToolResult(comparison.subset(rows.scored), ious[rows.scored], named_weights)


def _svm_guesses(
    rows: ComparedSamples,
    protocol: _Protocol,
    ious: np.ndarray,
    from_truth: np.ndarray,
    from_estimate: np.ndarray,
    overall: np.ndarray,
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Return the scores and chances of the paper's three SVM methods, and the mean weights of its own predictor.

    That predictor is trained on features from true prompts. It is asked about those from estimated prompts, and
    as an upper bound about those from true ones.
    """
    guessed = {name: np.zeros((len(ious), 2)) for name in (PAPER, BOUND, GLOBAL)}
    weights = []
    for seen, asked in protocol.splits(rows):
        is_easy = _above_median(ious, rows, seen)[seen]
        paper_svm = Svm.linear(from_truth[seen], is_easy, rows.groups[seen])
        global_svm = Svm.linear(overall[seen], is_easy, rows.groups[seen])
        guessed[PAPER][asked] = paper_svm.guess(from_estimate[asked])
        guessed[BOUND][asked] = paper_svm.guess(from_truth[asked])
        guessed[GLOBAL][asked] = global_svm.guess(overall[asked])
        weights.append(paper_svm.weights)
    return guessed, np.mean(weights, axis=0)


def _above_median(ious: np.ndarray, rows: ComparedSamples, among: np.ndarray) -> np.ndarray:
    """Label the rows `among` as the paper does: a mask is easy if its IoU is above the median of its own set."""
    is_easy = np.zeros(len(ious), bool)
    for in_set in rows.sets:
        members = in_set & among
        if not members.any():
            continue
        set_ious = ious[members]
        if set_ious.min() == set_ious.max():
            name = rows.datasets[members][0]
            raise SufficeError(f"Every mask of {name} has IoU {set_ious[0]:g}, so none is easier.")
        is_easy[members] = (set_ious > np.median(set_ious)) | (set_ious == set_ious.max())  # over half may be perfect
    return is_easy
