"""Which mask a click means."""

import threading
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from suffice_label_studio import Json
from suffice_label_studio.results import versions
from suffice_label_studio.results.origins import MaskOrigin, origins_in
from suffice_label_studio.results.percent_prompts import PercentClick

REMEMBERED = 300  # seconds for which a mask that is in no draft can be corrected


DRAFT_LAG = 10  # seconds after which a correction that is not in the draft was not accepted


REACH = 2.0  # percent of the image by which a click may miss an object


@dataclass
class _Memory:
    task: tuple[str, int]
    made: MaskOrigin
    time: float
    drafted: bool = False

    def is_shown_by(self, ids: Collection[str], proposed: Collection[str]) -> bool:
        """Tell whether someone whose editor holds those ids made this mask. Everyone has the `proposed` regions."""
        drawn = self.made.drawn
        signs = [mark.id for mark in drawn.marks[-1:]]
        if self.made.region not in proposed:
            signs += [self.made.region, drawn.id]
        return any(sign in ids for sign in signs if sign)


class RecentMasks:
    """The masks that annotators may have before them."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._memories: list[_Memory] = []

    def remember(self, project: str, task: Json, made: MaskOrigin) -> None:
        key, now = (project, task["id"]), time.monotonic()
        with self._lock:
            fresh = [each for each in self._memories if now - each.time < REMEMBERED]
            others = [each for each in fresh if (each.task, each.made.region) != (key, made.region)]
            self._memories = [*others, _Memory(key, made, now)]

    def is_recent(self, project: str, task: Json, region: str) -> bool:
        """Tell whether a mask is so new that its maker's draft may not show it yet."""
        memories = (each for each in self._memories if (each.task, each.made.region) == ((project, task["id"]), region))
        return any(time.monotonic() - each.time < DRAFT_LAG for each in memories)

    def on_screen(self, project: str, task: Json, prompts: Sequence[Json], is_alone: bool) -> list[MaskOrigin]:
        """Return the caller's masks, oldest first. If they are alone on the task, every remembered one is theirs."""
        drafts, standing = (task.get("drafts") or [])[-1:], versions.standing(task)
        ids = {
            result.get("id", "") for holder in [*drafts, {"result": prompts}] for result in holder.get("result") or []
        }
        proposed = {each.region for each in origins_in([standing], accepted=False)}
        saved = {each.region: each for each in origins_in(drafts or [standing], accepted=bool(drafts))}
        submitted = {each.region for each in origins_in(task.get("annotations") or [], accepted=True)}
        for memory in self._memories:
            made, age = memory.made, time.monotonic() - memory.time
            if memory.task != (project, task["id"]) or age >= REMEMBERED:
                continue
            if not (is_alone or memory.is_shown_by(ids, proposed)):
                continue
            if found := saved.pop(made.region, None):
                memory.drafted = found.accepted
                newer = replace(found, drawn=replace(made.drawn, labels=found.drawn.labels), extent=made.extent)
                saved[made.region] = found if found.accepted and age > DRAFT_LAG else newer
            elif not memory.drafted and made.region not in submitted:
                saved[made.region] = made
        return list(saved.values())


def meant(marks: Sequence[PercentClick], labels: tuple[str, ...], masks: Sequence[MaskOrigin]) -> MaskOrigin | None:
    """The mask that these clicks correct, with them added; or None where they begin a new object.

    The first click decides. A click of one class never touches a mask of another.
    """
    first = marks[0]
    masks = [each for each in masks if not labels or each.drawn.labels == labels]
    found = next((each for each in reversed(masks) if first in each.drawn.marks), None)
    if not found:
        # People click one object after another, so a positive click adds only to a box or a contour.
        masks = [each for each in masks if not (first.positive and each.drawn.means == "clicks")]
        near = [each for each in masks if each.distance(first) <= REACH]
        if near:
            found = masks[-1] if masks[-1] in near else min(near, key=lambda each: each.area)
        elif masks and not first.positive:
            found = min(masks, key=lambda each: each.distance(first))
    if not found:
        return None
    earlier = found.drawn.marks
    earlier = earlier[: earlier.index(first)] if first in earlier else earlier
    return replace(found, drawn=replace(found.drawn, marks=(*earlier, *marks)))
