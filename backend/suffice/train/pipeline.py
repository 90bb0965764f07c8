"""From labelled images to a folder of models, each of them the better of the old and the new."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from suffice.datasets.example import Example
from suffice.errors import TooFewLabels
from suffice.forecast import manifest
from suffice.forecast.ambiguity import AmbiguityModel
from suffice.forecast.backbone import Backbone
from suffice.forecast.foreground import salient
from suffice.forecast.linear import ToolModel
from suffice.forecast.manifest import ModelFiles, ToolModelKey
from suffice.forecast.models import ForecastModels
from suffice.forecast.network import SceneNetwork, read_scene
from suffice.imaging.shapes import iou
from suffice.runtime.files import write_whole
from suffice.runtime.progress import Track
from suffice.runtime.threads import one_core_a_thread
from suffice.segment.boxes.network import BoxNetwork
from suffice.segment.confidence import CONFIDENCE_FILE, read_confidence
from suffice.segment.engines import Adaptable, Engine, find_spec, tuned
from suffice.segment.tuning import Tuning, read_box_networks, write_box_networks
from suffice.settings import Settings
from suffice.train.ambiguity import fit_ambiguity, forecast_ambiguity
from suffice.train.outlines import adapt
from suffice.train.samples import Sample, Sampler
from suffice.train.scores import Contest, HeldOutForecasts, Score
from suffice.train.tools import fit_saliency, fit_tools, tabulate

log = logging.getLogger(__name__)

FEWEST, FEWEST_HELD_OUT = 10, 4  # labelled images


@dataclass(frozen=True)
class TrainingReport:
    """The version of the models that were written, which of them were replaced, and how well they do."""

    version: str
    contests: list[Contest]
    scores: list[Score]


def train(
    examples: Sequence[Example], output: Path, engines: Sequence[str], settings: Settings, fresh: bool, track: Track
) -> TrainingReport:
    """Train the engines' box networks and the forecast models, and write them to `output`.

    Training starts from the models in use, unless `fresh`: then the held-out images decide nothing.
    """
    start = None if fresh else ForecastModels.from_files(ModelFiles.read(settings.models or manifest.SHIPPED))
    output.mkdir(parents=True, exist_ok=True)  # so that a bad path fails before the long part
    # The tool models read the engines' masks and confidence, so the engines are tuned as they will serve.
    own_confidence = _folder_with_confidence(output, settings.models)
    confidence, networks = read_confidence(own_confidence), read_box_networks(settings.models)
    trainer = _Trainer(Backbone(settings), engines, settings.quality, track)
    loaded = {}
    with one_core_a_thread():
        for name in engines:
            engine = tuned(find_spec(name).build(settings), Tuning(confidence.get(name), networks.get(name)))
            if not fresh and (better := trainer.outlines(name, engine, examples)):
                networks[name] = better
            loaded[name] = tuned(engine, Tuning(box_network=networks.get(name)))
        models = trainer.improve(Sampler(trainer.backbone, loaded, track).samples(examples), start)
    notes = {"quality": settings.quality, "held_out": [vars(score) for score in trainer.scores]}
    version = _write(output, models.arrays(), notes, own_confidence, networks)
    return TrainingReport(version, trainer.contests, trainer.scores)


def keep_models(output: Path, settings: Settings) -> TrainingReport:
    """Write the models in use to `output` as they are, so that it is a whole folder of models."""
    arrays = ModelFiles.read(settings.models or manifest.SHIPPED).arrays
    own_confidence = _folder_with_confidence(output, settings.models)
    return TrainingReport(_write(output, arrays, {}, own_confidence, read_box_networks(settings.models)), [], [])


def _write(
    output: Path,
    arrays: manifest.Arrays,
    notes: dict[str, Any],
    own_confidence: Path | None,
    networks: dict[str, BoxNetwork],
) -> str:
    """Write a folder of models, with the confidence coefficients from `own_confidence`, and return their version."""
    if own_confidence and own_confidence != output:
        write_whole(output / CONFIDENCE_FILE, (own_confidence / CONFIDENCE_FILE).read_bytes())
    write_box_networks(output, networks)
    manifest.write(output, arrays, notes)
    return ModelFiles.read(output).version


def _folder_with_confidence(*folders: Path | None) -> Path | None:
    """Return the first of the folders that has confidence coefficients of its own."""
    return next((folder for folder in folders if folder and (folder / CONFIDENCE_FILE).exists()), None)


def _with_stand_ins(tools: dict[ToolModelKey, ToolModel], engines: Iterable[str]) -> dict[ToolModelKey, ToolModel]:
    """Return the tool models in use, with those of its stand-in for each engine that has none yet."""
    tools = dict(tools)
    for engine in engines:
        stand_in = find_spec(engine).forecasts_like
        for key in ToolModelKey.all_for(engine):
            borrowed = tools.get(key._replace(engine=stand_in))
            if borrowed:
                tools.setdefault(key, borrowed)
    return tools


@dataclass
class _Trainer:
    """Trains each model, keeps the better of the old and the new, and notes how they did."""

    backbone: Backbone
    engines: Sequence[str]
    quality: float
    track: Track
    contests: list[Contest] = field(default_factory=list)
    scores: list[Score] = field(default_factory=list)

    def outlines(self, name: str, engine: Engine, examples: Sequence[Example]) -> BoxNetwork | None:
        """Teach the engine the examples' outlines. Return its new box network if that wins on the held-out ones."""
        tune, test = ([each for each in examples if each.has_mask and each.is_test == side] for side in (False, True))
        if not isinstance(engine, Adaptable) or len(tune) < FEWEST or len(test) < FEWEST_HELD_OUT:
            return None
        if (result := adapt(name, engine, tune, test, self.track)) is None:
            return None
        network, contest = result
        self.contests.append(contest)
        return network if contest.replaced else None

    def improve(self, samples: list[Sample], start: ForecastModels | None) -> ForecastModels:
        """Return the models to write. Those for which there are too few labels stay as they are in `start`."""
        masked = [sample for sample in samples if sample.trials]
        judged = [sample for sample in samples if sample.ambiguous is not None]
        too_few_masks = _shortage(masked, "masks")
        too_few_labels = _shortage(judged, "ambiguity labels")
        shortages = [shortage for shortage in (too_few_masks, too_few_labels) if shortage]
        if (too_few_masks and too_few_labels) or (shortages and start is None):
            raise TooFewLabels(
                f"Training needs {FEWEST} labelled images in at least two groups, and {FEWEST_HELD_OUT} more to hold "
                f"out. Found {' and '.join(shortages)}."
            )
        if start and too_few_masks:
            log.info("The saliency and tool models are kept: too few %s.", too_few_masks)
            return ForecastModels(self._ambiguity(samples, start), start.saliency, start.tools)
        if start and too_few_labels:
            log.info("The ambiguity model is kept: too few %s.", too_few_labels)
            return ForecastModels(start.ambiguity, *self._tools(masked, start))
        return ForecastModels(self._ambiguity(samples, start), *self._tools(masked, start))

    def _ambiguity(self, samples: list[Sample], start: ForecastModels | None) -> AmbiguityModel:
        """Train the ambiguity model, and return the better of it and the old one."""
        tune, test = _split(samples)
        test = [sample for sample in test if sample.ambiguous is not None]
        old = start.ambiguity if start else None
        new = fit_ambiguity(tune, old, self.backbone, self.track)

        def forecasts(model: AmbiguityModel) -> HeldOutForecasts:
            chances = forecast_ambiguity(model, test, self.backbone, self.track)
            return HeldOutForecasts(test, chances, np.array([sample.ambiguous for sample in test]))

        won = self._wins("ambiguity", None, forecasts(new), forecasts(old) if old else None)
        return old if old and not won else new

    def _tools(
        self, masked: list[Sample], start: ForecastModels | None
    ) -> tuple[list[SceneNetwork], dict[ToolModelKey, ToolModel]]:
        """Train the saliency and then the tool models, and return the better of the old and the new for each."""
        tune, test = _split(masked)
        saliency, readers = fit_saliency(tune, start.saliency if start else None, self.track)
        before = _foreground_error(start.saliency, test) if start else None
        self.contests.append(Contest("saliency", None, len(test), before, _foreground_error(saliency, test)))
        if start and not self.contests[-1].replaced:
            saliency, readers = start.saliency, lambda _: start.saliency

        tools = _with_stand_ins(start.tools, self.engines) if start else {}
        fitted = fit_tools(tabulate(tune, readers, self.track), tools)
        table = tabulate(test, lambda _: saliency, self.track)

        def forecasts(key: ToolModelKey, model: ToolModel) -> HeldOutForecasts:
            chances = model.chances(table.features[key], self.quality)
            return HeldOutForecasts(table.samples, chances, table.ious[key] >= self.quality)

        for key, new in fitted.items():
            old = tools.get(key)
            name = f"{key.tool} given a box" if key.boxed else key.tool
            if self._wins(name, key.engine, forecasts(key, new), forecasts(key, old) if old else None):
                tools[key] = new
        return saliency, tools

    def _wins(self, model: str, engine: str | None, new: HeldOutForecasts, old: HeldOutForecasts | None) -> bool:
        """Tell whether the new model replaces the old one, and note the contest and the winner's scores."""
        contest = Contest(model, engine, len(new.samples), old.error if old else None, new.error)
        self.contests.append(contest)
        self.scores += (old if old and not contest.replaced else new).scores(model, engine)
        return contest.replaced


def _split(samples: list[Sample]) -> tuple[list[Sample], list[Sample]]:
    """Return the samples to train on, and those that are held out."""
    tune = [sample for sample in samples if not sample.example.is_test]
    test = [sample for sample in samples if sample.example.is_test]
    return tune, test


def _shortage(samples: list[Sample], what: str) -> str | None:
    """Describe the samples if they are too few to train on, and else return None."""
    tune, test = _split(samples)
    enough = len(tune) >= FEWEST and len(test) >= FEWEST_HELD_OUT and len({sample.example.group for sample in tune}) > 1
    return None if enough else f"{what} ({len(tune)} to train on, {len(test)} held out)"


def _foreground_error(networks: Sequence[SceneNetwork], samples: list[Sample]) -> float:
    """Return one minus the mean IoU of the foreground estimate."""
    pairs = (
        (read_scene(networks, sample.view.tokens), sample.maps[0].numpy())
        for sample in samples
        if sample.maps is not None
    )
    return 1 - float(np.mean([iou(salient(scene.saliency), wanted >= 0.5) for scene, wanted in pairs]))
