"""A task together with its follow-ups, and what their annotations come to."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import filterfalse

from suffice.domain.final_answers import Correction, SavedAnswer
from suffice.domain.tasks import FollowUp
from suffice_label_studio import Json
from suffice_label_studio.annotations import timing
from suffice_label_studio.annotations.answers import author, submitted
from suffice_label_studio.annotations.links import Link
from suffice_label_studio.annotations.objects import SavedObject, saved_objects
from suffice_label_studio.labeling.config import LabelingConfig
from suffice_label_studio.results import advice


@dataclass(frozen=True)
class Family:
    """A task and its follow-ups.

    If the task has been deleted, its first answered follow-up takes its place, without its annotations.
    """

    task: Json
    follow_ups: Sequence[tuple[Json, Link]] = ()  # oldest first

    @property
    def members(self) -> list[tuple[Json, Link | None]]:
        """Return the task and then its follow-ups, each with its link."""
        return [(self.task, None), *self.follow_ups]

    @property
    def annotations(self) -> list[Json]:
        """Return the annotations of the task and of its follow-ups, without skips."""
        return [annotation for task, _ in self.members for annotation in submitted(task)]

    @property
    def is_corrected(self) -> bool:
        return any(submitted(task) for task, _ in self.follow_ups)

    def revision(self, config: LabelingConfig) -> str:
        """Return a digest that changes with any annotation, and with the meaning of its classes."""
        saved = (annotation for task, _ in self.members for annotation in task["annotations"])
        stamps = sorted(
            (annotation["id"], annotation["updated_at"], annotation["ground_truth"]) for annotation in saved
        )
        classes = sorted(config.renamed.items()), config.mask_labels
        return hashlib.sha256(repr((stamps, classes)).encode()).hexdigest()[:16] if stamps else ""

    def find(self, follow_up: FollowUp) -> Json | None:
        """Return the task that carries out that follow-up, or None if the server has none."""
        return next((task for task, link in self.follow_ups if link.follow_up == follow_up), None)

    def answers(self, config: LabelingConfig) -> list[SavedAnswer[SavedObject]]:
        """Return the task's own answers, before any correction."""
        return [_answer(annotation, config, None) for annotation in submitted(self.task)]

    def corrections(self, config: LabelingConfig) -> list[Correction[SavedObject]]:
        """Return each follow-up's answers with what it opened with, for the core's rule of final answers."""
        return [_correction(task, link, config) for task, link in self.follow_ups]


def _correction(follow_up: Json, link: Link, config: LabelingConfig) -> Correction[SavedObject]:
    def present_name(label: str | None) -> str | None:
        return None if label is None else config.present_name(label)

    annotations = submitted(follow_up)
    answers = [_answer(annotation, config, link) for annotation in annotations]
    doubts = [replace(doubt, label=present_name(doubt.label)) for doubt in link.doubts]
    given = {
        key: None if state is None else replace(state, label=present_name(state.label))
        for key, state in link.given.items()
    }
    # The advice is saved with whatever else the editor opened with, even if all of that is then deleted.
    ids = {result.get("id") for annotation in annotations for result in annotation.get("result") or []}
    was_shown = not ids.isdisjoint({advice.ID, *given})
    return Correction(answers, link.annotation, link.author, doubts, given, was_shown, link.review)


def _answer(annotation: Json, config: LabelingConfig, link: Link | None) -> SavedAnswer[SavedObject]:
    return SavedAnswer(
        id=str(annotation.get("id", "")),
        author=author(annotation),
        saved_at=timing.saved_at(annotation),
        objects=saved_objects(annotation.get("result") or [], config, link.doubtful if link else ()),
        is_ground_truth=bool(annotation.get("ground_truth")),
    )


def families_of(tasks: Sequence[Json], config: LabelingConfig) -> list[Family]:
    """Group all of a project's tasks, in the order of their numbers."""
    grouped = families(tasks, list(filter(Link.of, tasks)), config.image_address)
    return sorted(grouped, key=lambda family: family.task["id"])


def families(tasks: Iterable[Json], follow_ups: Sequence[Json], image_of: Callable[[Json], str]) -> Iterator[Family]:
    """Group the tasks. `follow_ups` are all those among `tasks`, and `image_of` gives the address in a task's data.

    An import into another project keeps the links, and numbers tasks and annotations anew. So a task that may be
    such a follow-up's waits until all have been seen.
    """
    unclaimed = {task["id"]: (task, link) for task in follow_ups if (link := Link.of(task))}
    by_clue: dict[object, list[int]] = defaultdict(list)  # by the number that they name, and by their image
    for number, (task, link) in sorted(unclaimed.items()):
        by_clue[link.task].append(number)
        by_clue[image_of(task["data"])].append(number)

    waiting: dict[int, Json] = {}
    for task in filterfalse(Link.of, tasks):
        clues = (task["id"], image_of(task["data"])) if unclaimed else ()
        possible = sorted({number for clue in clues for number in by_clue.get(clue, ())} & unclaimed.keys())
        if all(_is_plainly_of(task, *unclaimed[number], image_of) for number in possible):
            yield Family(task, [unclaimed.pop(number) for number in possible])
        else:
            waiting[task["id"]] = task
    yield from _reunited(waiting, [unclaimed[number] for number in sorted(unclaimed)], image_of)


def _is_plainly_of(task: Json, follow_up: Json, link: Link, image_of: Callable[[Json], str]) -> bool:
    """Tell whether the link, the image and the absence of any import all say that the follow-up is this task's."""
    is_named = task["id"] == link.task and any(str(answer.get("id")) == link.annotation for answer in submitted(task))
    return is_named and not _is_imported(follow_up) and image_of(task["data"]) == image_of(follow_up["data"])


def _is_imported(task: Json) -> bool:
    return any(annotation.get("import_id") for annotation in task.get("annotations") or [])


def _reunited(
    tasks: dict[int, Json], follow_ups: Sequence[tuple[Json, Link]], image_of: Callable[[Json], str]
) -> Iterator[Family]:
    """Give each follow-up to the task that it most likely belongs to. Those whose task is gone stand for it."""
    by_image: dict[str, list[Json]] = defaultdict(list)
    for task in tasks.values():
        by_image[image_of(task["data"])].append(task)
    claimed: dict[int, list[tuple[Json, Link]]] = defaultdict(list)
    orphans: dict[object, list[tuple[Json, Link]]] = defaultdict(list)
    for follow_up, link in follow_ups:
        image = image_of(follow_up["data"])
        if relinked := _relinked(follow_up, link, by_image[image], tasks.get(link.task)):
            claimed[relinked.task].append((follow_up, relinked))
        else:
            orphans[link.task, image].append((follow_up, link))

    yield from (Family(task, claimed[number]) for number, task in tasks.items())
    for group in orphans.values():
        if answered := [task for task, _ in group if submitted(task)]:
            yield Family(answered[0] | {"annotations": []}, group)


def _relinked(follow_up: Json, link: Link, of_same_image: Sequence[Json], named: Json | None) -> Link | None:
    """Return the link with the present numbers of its task and annotation, or None if the task is gone."""
    is_imported = _is_imported(follow_up)

    def evidence(pair: tuple[Json, Json]) -> tuple[bool, ...]:
        """Tell whether the link names the annotation, by its present or its imported id; the weightier first."""
        task, annotation = pair
        was_named = str(annotation.get("import_id")) == link.annotation
        is_named = task["id"] == link.task and str(annotation.get("id")) == link.annotation
        return (was_named, is_named) if is_imported else (is_named, was_named)

    def holds_regions(annotation: Json) -> bool:
        return any(result.get("id") in link.given for result in annotation.get("result") or [])

    pairs = [(task, answer) for task in of_same_image for answer in submitted(task)]
    likely = [pair for pair in pairs if any(evidence(pair))]
    if named and not likely and not is_imported:  # its image may have moved since
        likely = [
            (named, answer) for answer in submitted(named) if any(evidence((named, answer))) and holds_regions(answer)
        ]
    if is_imported and not likely:  # a second import has lost the first numbers too
        likely = [(task, answer) for task, answer in pairs if holds_regions(answer)]
    if likely:
        task, annotation = max(likely, key=evidence)
        return replace(link, task=task["id"], annotation=str(annotation.get("id")))

    # The annotation is gone, so only the task can be found.
    if any(task is named for task in of_same_image) and not is_imported:
        return link
    if is_imported and len(of_same_image) == 1:  # the old number may now be another annotation's
        return replace(link, task=of_same_image[0]["id"], annotation=f"{link.annotation} of another project")
    return None
