"""The tool forecasts against Jain & Grauman's methods, across sets and within them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import product

import numpy as np

from suffice.datasets.example import Example
from suffice.errors import SufficeError
from suffice.evaluate.comparison import OURS, Comparison, Guesses
from suffice.evaluate.folds import Rows
from suffice.evaluate.papers.svm import Svm
from suffice.evaluate.papers.tools import TRUE, Cuts, global_features
from suffice.forecast.backbone import Backbone
from suffice.forecast.foreground import salient
from suffice.forecast.manifest import PROMPTED, ToolModelKey
from suffice.forecast.network import read_scene
from suffice.imaging.images import Mask
from suffice.runtime.progress import Track
from suffice.runtime.threads import one_core_a_thread
from suffice.segment import load_engine
from suffice.settings import Settings
from suffice.train.samples import Sample, Sampler
from suffice.train.tools import fit_saliency, fit_tools, tabulate

ACROSS, WITHIN = "across sets", "within a set"
BOXED, PAPER, BOUND, GLOBAL = "Suffice, given a box", "Paper", "Paper, GT-Input", "Global features"


@dataclass(frozen=True)
class ToolResults:
    """Of one engine under one protocol. Each tuple is for a box and for a contour."""

    title: str
    comparisons: tuple[Comparison, ...]  # whether the IoU is above the set's median
    ious: tuple[np.ndarray, ...]
    weights: tuple[dict[str, float], ...]  # the paper's SVM's, averaged over the folds


@dataclass
class _Protocol:
    name: str
    folds: list[np.ndarray]
    guesses: dict[ToolModelKey, np.ndarray] = field(default_factory=dict)  # ours: a predicted grade and a chance a row
    salient: dict[Sample, Mask] = field(default_factory=dict)


def compare(
    examples: Sequence[Example], engines: Sequence[str], side: str, folds: int, settings: Settings, track: Track
) -> list[ToolResults]:
    """Every fold trains from scratch, its saliency too. With one set there is no comparison across sets."""
    loaded = {name: load_engine(name) for name in engines}
    with one_core_a_thread():
        samples = [
            each for each in Sampler(Backbone(settings.backbone), loaded, track).samples(examples) if each.trials
        ]
        rows = Rows.of([sample for sample in samples for _ in sample.trials], side, "masks")
        across = [_Protocol(ACROSS, rows.sets)] if len(rows.sets) > 1 else []
        protocols = [*across, _Protocol(WITHIN, rows.folds(folds))]
        for protocol in protocols:
            for out in protocol.folds:
                _forecast(rows, protocol, out, settings.quality, track)
        cuts = Cuts.of(samples, {each.name: each.salient for each in protocols}, loaded, track)
    overall, outcomes = np.array([global_features(each.view.small) for each in rows.samples]), []
    for engine, protocol in product(loaded, protocols):
        results = [_compare(rows, protocol, engine, tool, cuts, overall, settings.quality) for tool in PROMPTED]
        outcomes.append(ToolResults(f"{engine}, {protocol.name}", *zip(*results, strict=True)))
    return outcomes


def _forecast(rows: Rows, protocol: _Protocol, out: np.ndarray, quality: float, track: Track) -> None:
    """Within a set, the models are trained on all sets and then further on that one, as `suffice train` would."""
    asked = out & rows.scored
    seen, unseen = (list(dict.fromkeys(rows.pick(each))) for each in (~out, asked))
    networks, readers = fit_saliency(seen, None, track)
    known, table = tabulate(seen, readers, track), tabulate(unseen, lambda _: networks, track)
    pooled = fit_tools(known, {})
    for members in (each for each in rows.sets if (each & asked).any()):
        models = fit_tools(known.rows(members[~out]), pooled) if protocol.name == WITHIN else pooled
        for question, model in models.items():
            features = table.features[question][members[asked]]
            guesses = protocol.guesses.setdefault(question, np.zeros((len(out), 2)))
            guesses[members & asked] = np.transpose(
                [model.regression.predict(features), model.chances(features, quality)]
            )
    for each in unseen:
        protocol.salient[each] = salient(each.view.chances(read_scene(networks, each.view.tokens)))


def _compare(
    rows: Rows, protocol: _Protocol, engine: str, tool: str, cuts: Cuts, overall: np.ndarray, quality: float
) -> tuple[Comparison, np.ndarray, dict[str, float]]:
    ious = np.array([trial.ious[engine, tool] for sample in dict.fromkeys(rows.samples) for trial in sample.trials])
    true, estimated = cuts.features[TRUE, engine, tool], cuts.features[protocol.name, engine, tool]
    found: dict[str, np.ndarray] = defaultdict(lambda: np.zeros((len(ious), 2)))
    weights = []
    for out, members in product(protocol.folds, rows.sets):
        asked, seen = out & members & rows.scored, ~out & members if protocol.name == WITHIN else ~out
        if asked.any():
            easy = _above_median(ious, rows, seen)[seen]
            paper, plain = (Svm.linear(each[seen], easy, rows.groups[seen]) for each in (true, overall))
            found[PAPER][asked], found[BOUND][asked] = paper.guess(estimated[asked]), paper.guess(true[asked])
            found[GLOBAL][asked] = plain.guess(overall[asked])
            weights.append(paper.weights)
    labels = _above_median(ious, rows, rows.scored)
    ours = {name: protocol.guesses[ToolModelKey(engine, tool, name == BOXED)] for name in (OURS, BOXED)}
    methods = {
        **{n: Guesses.of(each, ious >= quality) for n, each in ours.items()},
        **{name: Guesses.of(each, labels) for name, each in found.items()},
        "Otsu": Guesses(overall[:, -1]),
        "Random": Guesses(np.random.default_rng(0).random(len(ious))),
    }
    comparison = Comparison(f"{engine}, {tool}, {protocol.name}", rows.datasets, rows.groups, labels, methods)
    mean_weights = dict(zip(cuts.names, np.mean(weights, axis=0).round(3).tolist(), strict=True))
    return comparison.rows(rows.scored), ious[rows.scored], mean_weights


def _above_median(ious: np.ndarray, rows: Rows, among: np.ndarray) -> np.ndarray:
    """The paper's label of an easy image, by the median of its own set."""
    easy = np.zeros(len(ious), bool)
    for members in (each & among for each in rows.sets if (each & among).any()):
        its = ious[members]
        if its.min() == its.max():
            raise SufficeError(f"Every mask of {rows.datasets[members][0]} has IoU {its[0]:g}, so none is easier.")
        easy[members] = (its > np.median(its)) | (its == its.max())  # over half may be perfect
    return easy
