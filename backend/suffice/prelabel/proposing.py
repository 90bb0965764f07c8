"""Proposals for new tasks: from a proposer that has learned from examples, or from the team's own detections."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from suffice.datasets import finished_images
from suffice.datasets.example import Example
from suffice.domain.prelabels import NewTask
from suffice.domain.prices import Prices
from suffice.domain.proposals import CheckPrices, Proposals, Source
from suffice.domain.submissions import MarkedObject
from suffice.errors import ImageError, SufficeError
from suffice.forecast.model_set import ModelSet
from suffice.imaging.images import decode_image
from suffice.propose.encoder import Encoder
from suffice.propose.learning import learn
from suffice.propose.outlining import Outliner
from suffice.propose.proposer import Proposer
from suffice.propose.scoring import FEWEST_SCORED, Outcome, Rating, Scorecard, worth_showing
from suffice.propose.trained import TrainedModel
from suffice.runtime.progress import Track
from suffice.segment.fingerprints import short_digest
from suffice.settings import Settings
from suffice.sources.detections import DetectionsFile
from suffice.workspace import Workspace

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Proposing:
    """The sources of proposals for one job."""

    prices: CheckPrices
    model: TrainedModel | None = None
    detections: DetectionsFile | None = None
    scored_detections: Scorecard | None = None
    classes: Sequence[str] | None = None  # those that the tasks' project can take; None for any

    @classmethod
    def prepare(
        cls, workspace: Workspace, settings: Settings, project: str | None, examples: Sequence[Example], track: Track
    ) -> "Proposing":
        """Learn from the examples, and score the detections on them. Without examples, use the proposer there is."""
        prices = Prices.assumed(settings).of_checks
        detections = DetectionsFile(settings.detections) if settings.detections else None
        if examples:
            lesson = learn(finished_images(examples), settings.kind, workspace.encoder(settings), prices, None, track)
            log.log(logging.INFO if lesson.model else logging.WARNING, "%s", lesson.summary)
            model = lesson.model
        else:
            model = existing_model(workspace, settings, project)
        proposing = cls(prices, model, detections, _score(detections, examples, track) if detections else None)
        for source, rating in proposing.ratings.items():
            if source not in proposing.shown:
                name = "The proposer" if source == "learned" else "The detections"
                log.warning("%s would not save time (F1 %.2f), so none of it is shown.", name, rating and rating.f1)
        return proposing

    @property
    def ratings(self) -> dict[Source, Rating | None]:
        """Return how each source did on examples that it had not seen, or None where it has not been scored."""
        ratings: dict[Source, Rating | None] = {}
        if self.detections:
            ratings["file"] = self.scored_detections.rating(self.prices) if self.scored_detections else None
        if self.model:
            ratings["learned"] = self.model.scorecard.rating(self.prices)
        return ratings

    @property
    def shown(self) -> list[Source]:
        return worth_showing(self.ratings)

    @property
    def known_classes(self) -> list[str]:
        """Return the classes that the shown sources may propose."""
        learned = self.model.classes if self.model and "learned" in self.shown else ()
        return [*learned, *(self.detections.classes if self.detections and "file" in self.shown else ())]

    def for_item(self, item: NewTask, engine_key: str) -> "ItemProposer | None":
        """Return what makes an item's proposals, or None if it has objects of its own or no source covers it."""
        task = item.task
        if item.sketches or task.answered or task.predicted or task.prelabels is not None:
            return None
        for source in self.shown:
            if source == "file" and self.detections and (read := self.detections.reader(item.names)):
                models = self.detections.version, task.name, engine_key
                return ItemProposer(self._outliner(source, models, self.scored_detections), read)
            if source == "learned" and (model := self.model):
                return ItemProposer(self._outliner(source, (model.version, engine_key), model.scorecard), model)
        return None

    def _outliner(self, source: Source, models: object, scorecard: Scorecard | None) -> Outliner:
        calibration = scorecard.calibration if scorecard else None
        version = short_digest(repr((models, calibration, self.prices, self.classes)).encode())
        return Outliner(source, version, calibration, self.prices, self.classes)


@dataclass(frozen=True)
class ItemProposer:
    """Makes one image's proposals. It carries all that it needs, so that it can run on any worker."""

    outliner: Outliner
    source: TrainedModel | Callable[[int, int], list[MarkedObject]]  # the latter reads the image's detections

    def propose(self, content: bytes, models: ModelSet) -> Proposals:
        image = decode_image(content)
        if isinstance(self.source, TrainedModel):
            found = Proposer(self.source, Encoder(models.networks)).detect(image)
        else:
            found = self.source(*image.shape[:2])
        return self.outliner.proposals(found, image, models.load_engine)


def existing_model(workspace: Workspace, settings: Settings, project: str | None) -> TrainedModel | None:
    """Return the proposer that the project or the settings have. One that cannot be used is reported and left out."""
    try:
        proposer = workspace.proposer(project, settings)
    except SufficeError as error:
        log.warning("%s The tasks get no proposals.", error)
        return None
    return proposer.model if proposer else None


def _score(detections: DetectionsFile, examples: Sequence[Example], track: Track) -> Scorecard | None:
    """Score the detections on the examples that they cover, if those are enough."""
    outcomes = []
    for example in track(examples, "Scoring the detections", len(examples)):
        if example.read_objects and (read := detections.reader(example.files)):
            try:
                size = example.read_image().shape[:2]
                if (true := example.read_objects(*size)) is not None:
                    outcomes.append(Outcome.of(read(*size), true))
            except ImageError as error:
                log.warning("%s is left out. %s", example.name, error)
    return Scorecard.of(outcomes) if len(outcomes) >= FEWEST_SCORED else None
