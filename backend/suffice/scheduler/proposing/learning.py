"""The chores for Suffice's own proposer: training it, and choosing the tasks that would teach it most."""

import logging
from dataclasses import replace
from functools import partial

import numpy as np

from suffice.consensus.truth import objects_of
from suffice.domain.proposals import Source
from suffice.domain.submissions import FinishedImage
from suffice.domain.tasks import Task
from suffice.errors import ImageError
from suffice.imaging.images import decode_image
from suffice.planning import pilot
from suffice.propose import variety
from suffice.propose.encoder import Encoder
from suffice.propose.learning import FEWEST_IMAGES, learn
from suffice.runtime.progress import Track
from suffice.scheduler.backoff import Backoff
from suffice.scheduler.proposing.situation import Chore, Situation
from suffice.servers.protocol import Project
from suffice.store import Store
from suffice.store.images import ImageLookup
from suffice.store.learning import Learning, Stamps
from suffice.workspace import Workspace

log = logging.getLogger(__name__)

STILL_LEARNING = 80  # finished images, until which the queue favours the informative ones
CANDIDATES = 150  # the random tasks among which those are sought
INFORMATIVE = 30  # chosen at once


def training(now: Situation, workspace: Workspace) -> Chore | None:
    """Learn from the answers, and keep the new proposer if it is the better one."""
    project, sources, settings = now.project, now.sources, now.sources.settings
    if not settings.propose or len(now.finished) < FEWEST_IMAGES or not now.queued:
        return None
    stamps = {task.id: f"{settings.kind}/{task.revision}" for task in now.finished}
    is_lost = sources.proposer is None and sources.learning.has_proposer
    if not (is_lost or sources.learning.is_outdated("learned", stamps)):
        return None
    images = [
        FinishedImage(
            task.name,
            annotated.image,
            partial(objects_of, annotated.without(now.left_out), settings.kind),
            tuple(mask.label for mask in now.findings[task.id].objects),
        )
        for task in now.finished
        if (annotated := project.annotated(task))
    ]

    def train(track: Track) -> bool:
        lesson = learn(images, settings.kind, workspace.encoder(settings), sources.prices, sources.proposer, track)
        if lesson.is_better and lesson.model:
            lesson.model.save(workspace.proposer_file(project.key))
        log.info("%s: %s", project.title, lesson.summary)
        learning = Learning.load(workspace.store, project.key)
        went_by: dict[Source, Stamps] = {**learning.went_by, "learned": stamps}
        has_proposer = lesson.is_better or sources.proposer is not None
        learning = replace(learning, went_by=went_by, outcome=lesson.summary, has_proposer=has_proposer)
        learning.save(workspace.store, project.key)
        return True

    return train


def choosing(now: Situation, workspace: Workspace, backoff: Backoff) -> Chore | None:
    """Choose the tasks that would teach most, when few of the last choice are left."""
    project, settings, store = now.project, now.sources.settings, workspace.store
    if not settings.propose or len(now.finished) >= STILL_LEARNING:
        return None
    queued = {task.id: task for task in now.queued}
    chosen = [queued[task] for task in now.sources.learning.informative if task in queued]
    taken = {*chosen, *(task for task in now.queued if task.offer and task.offer.proposals)}
    free = [task for task in now.queued if task not in taken and backoff.is_due(task.id)]
    if len(chosen) > INFORMATIVE / 2 or len(free) < 2:
        return None
    candidates = [free[place] for place in pilot.sample([task.name for task in free], CANDIDATES)]

    def choose(track: Track) -> bool:
        tasks, encoder, embeddings = [*candidates, *now.finished, *taken], workspace.encoder(settings), {}
        for task in track(tasks, "Comparing images", len(tasks)):
            try:
                embeddings[task] = _embedding(project, task, encoder, store)
            except ImageError:  # a round reports it
                backoff.note_failure(task.id)
        readable = [task for task in candidates if task in embeddings]
        if not readable:
            return False
        theirs = np.array([embeddings.pop(task) for task in readable])
        places = variety.most_informative(theirs, np.array(list(embeddings.values())), INFORMATIVE)
        informative = [task.id for task in [*chosen, *(readable[place] for place in places)]]
        replace(Learning.load(store, project.key), informative=informative).save(store, project.key)
        return True

    return choose


def _embedding(project: Project, task: Task, encoder: Encoder, store: Store) -> list[float]:
    """Return the embedding of a task's image from the store, or else make it and store it."""
    recipe = f"embedding/{encoder.version}"
    image = ImageLookup(store, partial(project.read_image, task), project.key, task.image)
    found = image.find(lambda digest: store.masks(digest, recipe).get("embedding"))
    if found is None:
        found = encoder.embed(decode_image(image.content))
        store.save_masks(image.digest, recipe, {"embedding": found})
    return list(found)
