"""The slow work behind proposals, which is done between rounds or beside them.

A chore is chosen on the scheduler's thread, and takes along all that it needs to know. So another thread may do it.
"""

import logging
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from suffice.errors import ImageError, SufficeError
from suffice.imaging.images import decode_image
from suffice.runtime.progress import Track
from suffice.scheduler.backoff import Backoff
from suffice.scheduler.proposing import learning, own_model, screening
from suffice.scheduler.proposing.offers import Offers
from suffice.scheduler.proposing.situation import Chore, Situation
from suffice.store.learning import Learning
from suffice.workspace import Workspace

log = logging.getLogger(__name__)


class Chores:
    """Finds the next thing to do for one project's proposals."""

    def __init__(self, workspace: Workspace, offers: Offers) -> None:
        self._workspace, self._offers, self._backoff = workspace, offers, Backoff()
        self._finders: dict[str, Callable[[Situation], Chore | None]] = {  # the most pressing first
            "asking": partial(own_model.asking, asked=set()),
            "scoring": partial(own_model.scoring, store=workspace.store),
            "proposing": self._proposing,
            "training": partial(learning.training, workspace=workspace),
            "choosing": partial(learning.choosing, workspace=workspace, backoff=self._backoff),
            "screening": partial(screening.screening, workspace=workspace, offers=offers, backoff=self._backoff),
        }

    def next(self, now: Situation) -> Chore | None:
        """Return the most pressing chore that has not just failed, or None if there is nothing to do."""
        for name, find in self._finders.items():
            if not self._backoff.is_due(name):
                continue
            if chore := find(now):
                return partial(self._attempt, now, name, chore)
            if name in now.sources.learning.problems:
                return partial(self._attempt, now, name, lambda _: False)  # which forgets the problem
        return None

    def training(self, now: Situation) -> Chore | None:
        """Return the chore that trains the proposer, if that is due."""
        chore = self._finders["training"](now)
        return partial(self._attempt, now, "training", chore) if chore else None

    def _attempt(self, now: Situation, name: str, chore: Chore, track: Track) -> bool:
        """Do a chore, and keep the reason for its failure until it has succeeded or is no longer due."""
        store, project, has_changed, problem = self._workspace.store, now.project, False, {}
        try:
            has_changed = chore(track)
        except (SufficeError, OSError) as error:
            problem = {name: str(error)}
            self._backoff.note_failure(name)
        known = Learning.load(store, project.key)
        problems = {other: text for other, text in known.problems.items() if other != name} | problem
        if problems == known.problems:
            return has_changed
        if problem:
            log.warning("%s: %s Work goes on by drawing.", project.title, problem[name])
        replace(known, problems=problems).save(store, project.key)
        return True

    def _proposing(self, now: Situation) -> Chore | None:
        """Make the proposals of the upcoming tasks."""
        project, sources = now.project, now.sources
        due = [task for task in self._offers.lacking(now.upcoming, sources) if self._backoff.is_due(task.id)]
        best = [sources.covering(task)[0] for task in due]
        jobs = [(task, source, now.predictions(source, task)) for task, source in zip(due, best, strict=True)]

        def propose(track: Track) -> bool:
            load_engine = self._workspace.models(sources.settings).load_engine
            for task, source, read_predicted in track(jobs, "Proposing", len(jobs)):
                try:
                    image = decode_image(project.read_image(task))
                    if read_predicted:
                        found = read_predicted(*image.shape[:2])
                    else:
                        found = sources.proposer.detect(image) if sources.proposer else []
                    self._offers.deliver(task, sources.outliner(source, task).proposals(found, image, load_engine))
                except ImageError as error:
                    log.warning("%s gets no proposals: %s", task.name, error)
                    self._backoff.note_failure(task.id)
                self._workspace.wake(project.key)
            return True

        return propose if jobs else None
