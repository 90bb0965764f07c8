"""The models that could propose a project's objects, and which of them save time."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

from suffice.domain.prices import Prices
from suffice.domain.proposals import CheckPrices, Offer, Outlook, Source
from suffice.domain.tasks import Task
from suffice.errors import SufficeError
from suffice.propose.outlining import Outliner
from suffice.propose.proposer import Proposer
from suffice.propose.scoring import SCORECARD, Rating, Scorecard, worth_showing
from suffice.segment.fingerprints import FileStamp, short_digest, stamp
from suffice.servers.protocol import Project
from suffice.settings import Settings
from suffice.sources.detections import DetectionsFile
from suffice.store.learning import Learning
from suffice.workspace import Workspace


@dataclass(frozen=True)
class Sources:
    """A project's sources of proposals, as they stand in one round."""

    settings: Settings
    classes: Sequence[str]
    shows_predictions: bool  # as in a `Project`
    engine_key: str
    proposer: Proposer | None
    detections: DetectionsFile | None
    has_predictions: bool  # whether any task has some on the server
    learning: Learning
    problems: tuple[str, ...]  # a sentence for each source that cannot be read

    @classmethod
    def load(cls, workspace: Workspace, project: Project, tasks: Sequence[Task], settings: Settings) -> "Sources":
        """Find the sources. One that is damaged is left out, so that work goes on by drawing."""
        proposer, detections, problems = None, None, []
        try:
            proposer = workspace.proposer(project.key, settings)
        except SufficeError as error:
            problems.append(str(error))
        try:
            if settings.detections:
                detections = _read_detections(settings.detections, stamp(settings.detections))
                detections.require_any(task.files for task in tasks)
        except (SufficeError, OSError) as error:
            problems.append(str(error))
        return cls(
            settings=settings,
            classes=project.classes(),
            shows_predictions=project.shows_predictions,
            engine_key=workspace.models(settings).engine_key,
            proposer=proposer,
            detections=detections,
            has_predictions=any(task.predicted for task in tasks),
            learning=Learning.load(workspace.store, project.key),
            problems=tuple(problems),
        )

    @cached_property
    def prices(self) -> CheckPrices:
        """Return the settings' prices, by which proposals are made. A plan then weighs each offer at the team's."""
        return Prices.assumed(self.settings).of_checks

    @cached_property
    def scorecards(self) -> dict[Source, Scorecard | None]:
        """Return the record of each source that the project has, or None for one that has not been scored."""
        found: dict[Source, Scorecard | None] = {}
        teams: dict[Source, bool] = {"server": self.has_predictions, "file": self.detections is not None}
        for source in filter(teams.__getitem__, teams):
            saved = self.learning.scorecards.get(source)
            found[source] = SCORECARD.load(saved) if saved else None
        if self.proposer:
            found["learned"] = self.proposer.scorecard
        return found

    def rating(self, source: Source, prices: CheckPrices) -> Rating | None:
        """Rate a source. The server's predictions count whole where they are shown as they are."""
        scorecard = self.scorecards[source]
        return scorecard.rating(prices, shows_all=source == "server" and self.shows_predictions) if scorecard else None

    @cached_property
    def shown(self) -> list[Source]:
        """Return the sources to show, the best first.

        Without the setting `propose`, the server's predictions stay shown or unused, as they were before connecting.
        """
        shown = worth_showing({source: self.rating(source, self.prices) for source in self.scorecards})
        if self.settings.propose:
            return shown
        others: list[Source] = [source for source in shown if source != "server"]
        return [*others, "server"] if self.shows_predictions and self.has_predictions else others

    @property
    def outlook(self) -> Outlook | None:
        """Return what to expect of the best source that has been scored. The proposer may yet come to save time."""
        best = self.shown[0] if self.shown else "learned"
        if best == "learned":
            return self.proposer.model.outlook(self.prices, bool(self.settings.propose)) if self.proposer else None
        scorecard = self.scorecards[best]
        return scorecard.outlook(self.prices) if scorecard else None

    def covering(self, task: Task) -> list[Source]:
        """Return those of the shown sources that have something to say about the task, the best first."""
        covers = {"server": bool(task.predicted), "file": bool(self.detections and self.detections.reader(task.files))}
        return [source for source in self.shown if covers.get(source, True)]

    def outliner(self, source: Source, task: Task) -> Outliner:
        """Return what makes that source's proposals for the task."""
        scorecard = self.scorecards[source]
        calibration = scorecard.calibration if scorecard else None
        models = {
            "learned": self.proposer and self.proposer.version,
            "file": self.detections and self.detections.version,
            "server": task.predicted,
        }
        basis = models[source], calibration, self.engine_key, self.prices, self.classes, task.image
        return Outliner(source, short_digest(repr(basis).encode()), calibration, self.prices, self.classes)

    def offer_as_stored(self, task: Task) -> Offer:
        """Return the offer of the predictions that the server holds for the task."""
        scores, scorecard = task.predicted or (), self.scorecards["server"]
        if scorecard is None:
            return Offer.unrated(len(scores))
        chances = scorecard.calibration.chances(scores)
        return Offer(tuple(chances), scorecard.calibration.expected(chances))


@lru_cache(maxsize=4)
def _read_detections(path: Path, _stamp: FileStamp) -> DetectionsFile:
    return DetectionsFile(path)
