"""What a project still holds of Suffice's after `disconnect`, in sentences for the admin."""

from collections.abc import Callable, Sequence

from suffice_label_studio import Json
from suffice_label_studio.annotations.answers import submitted
from suffice_label_studio.annotations.links import Link
from suffice_label_studio.api.remote import RemoteProject
from suffice_label_studio.labeling.config import PREFIX
from suffice_label_studio.results import advice, prompts, versions
from suffice_label_studio.results.masks import has_guessed_class

NAMED = 10  # tasks, in one sentence


def leftovers(remote: RemoteProject) -> list[str]:
    """Return a sentence for each kind of thing that stays, with the tasks that hold it."""
    tasks = remote.tasks()
    shown = remote.read()["model_version"]
    follow_ups = list(filter(Link.of, tasks))
    tasks_by_leftover = {
        "Answered follow-ups, which `suffice export` merges and Label Studio's own exports do not,": [
            task for task in follow_ups if submitted(task)
        ],
        "Follow-ups with only a skip or a draft": [task for task in follow_ups if not submitted(task)],
        "Boxes, points or polygons that are not in the mask tag, and that only `suffice export` reads,": _tasks_with(
            tasks, _has_no_mask
        ),
        "Masks whose class is a guess, since their prompt had none,": _tasks_with(
            tasks, lambda results: any(map(has_guessed_class, results))
        ),
        "Copies of Suffice's advice, which the editor saves with each annotation,": _tasks_with(
            tasks, lambda results: any(result.get("id") == advice.ID for result in results)
        ),
        f"Pre-labels, which show once you choose {versions.PRELABEL} under Settings > Annotation,": [
            task for task in tasks if versions.prelabel(task) and shown != versions.PRELABEL
        ],
    }
    return [f"{what} stay in {_names(among)}." for what, among in tasks_by_leftover.items() if among]


def _tasks_with(tasks: Sequence[Json], holds: Callable[[list[Json]], bool]) -> list[Json]:
    """Return the tasks that have an annotation for whose results the condition holds."""
    return [task for task in tasks if any(holds(annotation["result"] or []) for annotation in submitted(task))]


def _has_no_mask(results: list[Json]) -> bool:
    """Tell whether one of Suffice's tools holds an object that no mask stands for."""

    def drawn_with(*parts: str) -> set[str]:
        names = [PREFIX + part for part in parts]
        return {result.get("id", "") for result in results if result.get("from_name") in names}

    masked = set(map(prompts.prompt_id, results))
    has_bare_ring = bool(drawn_with("contour")) and masked.isdisjoint(drawn_with("contour"))
    return has_bare_ring or bool(drawn_with("box", "clicks", "polygon", "rough") - masked)


def _names(tasks: Sequence[Json]) -> str:
    numbers = ", ".join(str(task["id"]) for task in tasks[:NAMED])
    if len(tasks) == 1:
        return f"task {numbers}"
    return f"tasks {numbers}" if len(tasks) <= NAMED else f"tasks {numbers} and {len(tasks) - NAMED:,} more"
