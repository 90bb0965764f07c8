"""From a data folder to models and their held-out scores."""

import logging
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
import torch
from sklearn.metrics import roc_auc_score

from suffice.errors import SufficeError
from suffice.evaluate.datasets import Example, read_examples
from suffice.forecast import ambiguity, manifest, tools
from suffice.forecast.backbone import Backbone
from suffice.forecast.models import Models
from suffice.parallel import in_threads
from suffice.progress import Track
from suffice.segment import Engine, load_engine
from suffice.settings import Settings
from suffice.train.fitting import fit_ambiguity, fit_saliency, fit_tool
from suffice.train.samples import GOOD_ENOUGH, PROMPTED, Sample, prepare

log = logging.getLogger(__name__)

FEWEST = 10  # labelled images from which a model is trained
FOLDS = 3


@dataclass(frozen=True)
class Score:
    dataset: str
    model: str
    engine: str | None  # for a tool's model
    images: int
    auc: float | None  # None where every label is the same
    mean_forecast: float
    true_share: float


def train(data: Sequence[Path], output: Path, engines: Sequence[str], settings: Settings, track: Track) -> list[Score]:
    examples = read_examples(data)
    output.mkdir(parents=True, exist_ok=True)  # so that a bad path fails before the long part
    trainer = Trainer(Backbone(settings.backbone), {name: load_engine(name) for name in engines}, track)
    models = trainer.fit(examples, kept=lambda: Models.load(settings.models or manifest.SHIPPED))
    scores = trainer.score(examples, models)
    models.save(output, {"good_enough_iou": GOOD_ENOUGH, "held_out": [asdict(each) for each in scores]})
    return scores


@dataclass(frozen=True)
class Trainer:
    backbone: Backbone
    engines: dict[str, Engine]
    track: Track

    def fit(self, examples: Sequence[Example], kept: Callable[[], Models]) -> Models:
        """Train on the tune half. A model for which it has too few labels is taken from `kept`."""
        tune = [each for each in examples if not each.is_test]
        samples = [s for s in self.track(in_threads(self._prepare, tune), "Reading images", len(tune)) if s]
        masked = [each for each in samples if each.sufficed]
        judged = [each for each in samples if each.example.ambiguous is not None]
        can_mask = len(masked) >= FEWEST
        can_judge = len(judged) >= FEWEST and len({each.example.ambiguous for each in judged}) == 2
        if not (can_mask or can_judge):
            raise SufficeError(
                f"Training needs {FEWEST} images outside the test split with masks, or with ambiguity labels of "
                f"both kinds. Found {len(masked)} and {len(judged)}."
            )

        # Every other model reads the saliency head, so it changes only when they all can.
        everything = can_mask and can_judge
        models = Models(fit_saliency(masked), ambiguity.AmbiguityHead(), {}) if everything else kept()
        saliency = {each: models.saliency.saliency(each.tokens) for each in samples}
        if everything:
            saliency |= self._unseen_saliency(masked)

        if can_judge:
            features = torch.stack([ambiguity.describe(each.tokens, saliency[each]) for each in judged])
            models = replace(models, ambiguity=fit_ambiguity(features, [bool(s.example.ambiguous) for s in judged]))
        else:
            log.info("There are too few ambiguity labels, so the ambiguity and saliency models are kept.")
        if can_mask:
            described = in_threads(lambda each: tools.describe(each.small, saliency[each]), masked)
            table = np.array(list(self.track(described, "Trying the tools", len(masked))))
            fitted = {
                engine: {tool: fit_tool(table, [each.sufficed[engine, tool] for each in masked]) for tool in PROMPTED}
                for engine in self.engines
            }
            models = replace(models, tools=models.tools | fitted)
        else:
            log.info("There are too few masks, so the tool and saliency models are kept.")
        return models

    def score(self, examples: Sequence[Example], models: Models) -> list[Score]:
        """On the test half, each data set alone: pooled, a model would score by recognising the set."""

        def attempt(example: Example) -> list[tuple[tuple[str, str, str], bool | None, float]]:
            if (sample := self._prepare(example)) is None:
                return []
            saliency = models.saliency.saliency(sample.tokens)
            chance = models.ambiguity.probability(sample.tokens, saliency)
            rows = [(("ambiguity", "", example.dataset), example.ambiguous, chance)]
            if sample.sufficed:
                features = tools.describe(sample.small, saliency)
                rows += [
                    ((tool, engine, example.dataset), sufficed, models.tools[engine][tool].probability(features))
                    for (engine, tool), sufficed in sample.sufficed.items()
                ]
            return rows

        test = [each for each in examples if each.is_test]
        pairs = defaultdict(list)
        for rows in self.track(in_threads(attempt, test), "Scoring", len(test)):
            for key, label, chance in rows:
                if label is not None:
                    pairs[key].append((float(label), chance))
        return [_score(*key, *np.array(found).T) for key, found in sorted(pairs.items())]

    def _prepare(self, example: Example) -> Sample | None:
        return prepare(example, self.backbone, self.engines)

    def _unseen_saliency(self, masked: list[Sample]) -> dict[Sample, np.ndarray]:
        """From heads that never saw the image's group, so that it is as rough as it will be in use."""
        groups = sorted({each.example.group for each in masked})
        fold_of = {group: index % FOLDS for index, group in enumerate(groups)}
        saliency: dict[Sample, np.ndarray] = {}
        for fold in self.track(range(FOLDS), "Training saliency", FOLDS):
            if others := [each for each in masked if fold_of[each.example.group] != fold]:
                head = fit_saliency(others)
                saliency |= {s: head.saliency(s.tokens) for s in masked if fold_of[s.example.group] == fold}
        return saliency


def _score(model: str, engine: str, dataset: str, labels: np.ndarray, chances: np.ndarray) -> Score:
    auc = round(float(roc_auc_score(labels, chances)), 3) if len(set(labels)) == 2 else None
    means = (round(float(each.mean()), 3) for each in (chances, labels))
    return Score(dataset, model, engine or None, len(labels), auc, *means)
