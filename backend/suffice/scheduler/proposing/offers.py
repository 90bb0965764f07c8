"""What each task of a live project opens with."""

from collections.abc import Sequence
from dataclasses import replace
from queue import SimpleQueue

from suffice.domain.proposals import Offer, Proposals
from suffice.domain.tasks import Task
from suffice.scheduler.proposing.sources import Sources
from suffice.settings import Kind
from suffice.sources.batch import Batch
from suffice.store import Store
from suffice.store.applied_plan import Work


class Offers:
    """Keeps the proposals that have been made for a project's tasks, and gives each open one the best it can have."""

    def __init__(self, store: Store, project: str) -> None:
        self._store, self._project = store, project
        self._made = store.proposals(project)
        self._arrived: SimpleQueue[tuple[str, Proposals]] = SimpleQueue()

    def deliver(self, task: Task, proposals: Proposals) -> None:
        """Hand over new proposals from any thread. They count once `collect` has been called."""
        self._arrived.put((task.id, proposals))

    def collect(self, tasks: Sequence[Task], upcoming: Sequence[Task], kind: Kind) -> None:
        """Store the new proposals of the tasks that can still use them. Only instances use them once answered."""
        answered = {task.id for task in tasks if task.answered}
        in_time = {task.id for task in upcoming} | (answered - self._made.keys())
        while not self._arrived.empty():
            task, proposals = self._arrived.get()
            if task in in_time:
                self._store.save_proposals(self._project, task, proposals)
                self._made[task] = proposals
        over = self._made.keys() - {task.id for task in tasks if kind == "instances" or not task.answered}
        self._store.forget_proposals(self._project, over)
        self._made = {task: proposals for task, proposals in self._made.items() if task not in over}

    def has(self, task: Task) -> bool:
        return task.id in self._made

    def of_answered(self, tasks: Sequence[Task]) -> dict[str, Proposals]:
        """Return by task what a model sees on the answered images. It had not learned from those answers."""
        return {task.id: self._made[task.id] for task in tasks if task.answered and self.has(task)}

    def lacking(self, upcoming: Sequence[Task], sources: Sources) -> list[Task]:
        """Return the tasks whose proposals are to be made, those that have none before those that have old ones."""
        due = []
        for task in upcoming:
            source, made = next(iter(sources.covering(task)), None), self._made.get(task.id)
            if source is None or (source == "server" and sources.shows_predictions):
                continue
            if made is None or made.version != sources.outliner(source, task).version:
                due.append(task)
        return sorted(due, key=lambda task: task.id in self._made)

    def attach(self, task: Task, sources: Sources) -> Task:
        """Return the task with the offer of the best source that is ready for it, unless it came with one."""
        if task.answered or task.offer or task.prelabels is not None or not sources.scorecards:
            return task
        made = self._made.get(task.id)
        for source in sources.covering(task):
            if source == "server" and sources.shows_predictions:
                return replace(task, offer=sources.offer_as_stored(task))
            if made and made.source == source:
                known = tuple(found for found in made.objects if found.label in (None, *sources.classes))
                return replace(task, offer=Offer.of(replace(made, objects=known)), hides_predictions=True)
        return replace(task, hides_predictions=True) if task.predicted else task


def favoured(batch: Batch, queue: Sequence[Work], informative: Sequence[str]) -> list[int]:
    """Return the rows to serve next: those whose proposals are made, as they were queued, and then the informative."""
    rows = {task.id: row for row, task in enumerate(batch.tasks) if not task.answered}
    ready = {task.id for task in batch.tasks if task.offer and task.offer.proposals}
    order = [*(work.task for work in queue if work.task in ready), *informative]
    return [rows[task] for task in dict.fromkeys(order) if task in rows]
