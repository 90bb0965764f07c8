"""From labelled images to a folder of models, each of them the better of the old and the new."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from suffice.datasets.example import Example
from suffice.errors import SufficeError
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
from suffice.segment.confidence import CONFIDENCE_FILE
from suffice.segment.engines import build_engine, find_spec
from suffice.settings import Settings
from suffice.train.ambiguity import fit_ambiguity, forecast_ambiguity
from suffice.train.samples import Sample, Sampler
from suffice.train.scores import Contest, HeldOutForecasts, Score
from suffice.train.tools import fit_saliency, fit_tools, tabulate

log = logging.getLogger(__name__)

FEWEST, FEWEST_HELD_OUT = 10, 4  # labelled images


@dataclass(frozen=True)
class TrainingReport:
    version: str
    contests: list[Contest]
    scores: list[Score]


def train(
    examples: Sequence[Example], output: Path, engines: Sequence[str], settings: Settings, fresh: bool, track: Track
) -> TrainingReport:
    """Starts from the models in use, unless `fresh`: then the held-out images decide nothing."""
    start = None if fresh else ForecastModels.from_files(ModelFiles.read(settings.models or manifest.SHIPPED))
    output.mkdir(parents=True, exist_ok=True)  # so that a bad path fails before the long part
    # The tool models read the engines' confidence, so they are trained with the coefficients that they will serve with.
    own_confidence = _folder_with_confidence(output, settings.models)
    engine_settings = settings.model_copy(update={"models": own_confidence})
    loaded = {name: build_engine(name, engine_settings) for name in engines}
    sampler = Sampler(Backbone(settings.backbone), loaded, track)
    with one_core_a_thread():
        samples = sampler.samples(examples)
        trainer = _Trainer(sampler.backbone, engines, settings.quality, track)
        models = trainer.improve(samples, start)
    notes = {"quality": settings.quality, "held_out": [vars(each) for each in trainer.scores]}
    if own_confidence and own_confidence != output:
        write_whole(output / CONFIDENCE_FILE, (own_confidence / CONFIDENCE_FILE).read_bytes())
    manifest.write(output, models.arrays(), notes)
    return TrainingReport(ModelFiles.read(output).version, trainer.contests, trainer.scores)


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
    backbone: Backbone
    engines: Sequence[str]
    quality: float
    track: Track
    contests: list[Contest] = field(default_factory=list)
    scores: list[Score] = field(default_factory=list)

    def improve(self, samples: list[Sample], start: ForecastModels | None) -> ForecastModels:
        masked, judged = [s for s in samples if s.trials], [s for s in samples if s.ambiguous is not None]
        lacks = _lack(masked, "masks"), _lack(judged, "ambiguity labels")
        if all(lacks) or (any(lacks) and start is None):
            raise SufficeError(
                f"Training needs {FEWEST} labelled images in at least two groups, and {FEWEST_HELD_OUT} more to hold "
                f"out. Found {' and '.join(filter(None, lacks))}."
            )
        for lack, kept in zip(lacks, ("saliency and tool models are", "ambiguity model is"), strict=True):
            if lack:
                log.info("The %s kept: too few %s.", kept, lack)
        ambiguity = start.ambiguity if start and lacks[1] else self._ambiguity(samples, start)
        saliency, tools = (start.saliency, start.tools) if start and lacks[0] else self._tools(masked, start)
        return ForecastModels(ambiguity, saliency, tools)

    def _ambiguity(self, samples: list[Sample], start: ForecastModels | None) -> AmbiguityModel:
        tune, test = _halves(samples)
        test = [each for each in test if each.ambiguous is not None]
        old = start.ambiguity if start else None
        new = fit_ambiguity(tune, old, self.backbone, self.track)

        def forecasts(model: AmbiguityModel) -> HeldOutForecasts:
            chances = forecast_ambiguity(model, test, self.backbone, self.track)
            return HeldOutForecasts(test, chances, np.array([each.ambiguous for each in test]))

        won = self._wins("ambiguity", None, forecasts(new), forecasts(old) if old else None)
        return old if old and not won else new

    def _tools(
        self, masked: list[Sample], start: ForecastModels | None
    ) -> tuple[list[SceneNetwork], dict[ToolModelKey, ToolModel]]:
        tune, test = _halves(masked)
        saliency, readers = fit_saliency(tune, start.saliency if start else None, self.track)
        before = _foreground_error(start.saliency, test) if start else None
        self.contests.append(Contest("saliency", None, len(test), before, _foreground_error(saliency, test)))
        if start and not self.contests[-1].replaced:
            saliency, readers = start.saliency, lambda _: start.saliency

        tools = _with_stand_ins(start.tools, self.engines) if start else {}
        fitted = fit_tools(tabulate(tune, readers, self.track), tools)
        table = tabulate(test, lambda _: saliency, self.track)
        for question, new in fitted.items():
            features, sufficed = table.features[question], table.ious[question] >= self.quality
            old = tools.get(question)
            after, *earlier = (
                HeldOutForecasts(table.samples, model.chances(features, self.quality), sufficed)
                for model in (new, old)
                if model
            )
            name = f"{question.tool} given a box" if question.boxed else question.tool
            if self._wins(name, question.engine, after, earlier[0] if earlier else None):
                tools[question] = new
        return saliency, tools

    def _wins(self, model: str, engine: str | None, new: HeldOutForecasts, old: HeldOutForecasts | None) -> bool:
        contest = Contest(model, engine, len(new.samples), old.error if old else None, new.error)
        self.contests.append(contest)
        self.scores += (old if old and not contest.replaced else new).scores(model, engine)
        return contest.replaced


def _halves(samples: list[Sample]) -> tuple[list[Sample], list[Sample]]:
    return [each for each in samples if not each.example.is_test], [each for each in samples if each.example.is_test]


def _lack(samples: list[Sample], what: str) -> str | None:
    tune, test = _halves(samples)
    enough = len(tune) >= FEWEST and len(test) >= FEWEST_HELD_OUT and len({each.example.group for each in tune}) > 1
    return None if enough else f"{what} ({len(tune)} to train on, {len(test)} held out)"


def _foreground_error(networks: Sequence[SceneNetwork], samples: list[Sample]) -> float:
    """One less the mean IoU of the foreground estimate."""
    pairs = ((read_scene(networks, s.view.tokens), s.maps[0].numpy()) for s in samples if s.maps is not None)
    return 1 - float(np.mean([iou(salient(scene.saliency), wanted >= 0.5) for scene, wanted in pairs]))
