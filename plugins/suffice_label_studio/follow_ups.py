"""Follow-up tasks. Label Studio serves nobody a task twice, so a mask goes back as a new task that names the old."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from suffice.errors import DamagedRecord
from suffice.projects import Doubt, FollowUp
from suffice.schemas import Schema, stored
from suffice_label_studio import Json, advice, merging
from suffice_label_studio.answers import submitted
from suffice_label_studio.config import PREFIX, LabelingConfig

KEY = f"{PREFIX}follow_up"  # in the task's `meta`


@stored("task", "annotation", "doubts", "given")
@dataclass(frozen=True)
class Link:
    task: int
    annotation: str
    doubts: tuple[Doubt, ...]
    given: tuple[str, ...]  # the ids of the regions that were filled in

    @classmethod
    def of(cls, task: Json) -> "Link | None":
        meta = task.get("meta")
        try:
            return SCHEMA.load(meta[KEY]) if isinstance(meta, dict) and KEY in meta else None
        except DamagedRecord:
            return None

    @property
    def follow_up(self) -> FollowUp:
        return FollowUp(self.annotation, self.doubts)

    @property
    def doubtful(self) -> set[str]:
        return {each.region for each in self.doubts}


SCHEMA = Schema(Link, "A follow-up's link")


@dataclass(frozen=True)
class Family:
    """A task and its follow-ups, oldest first."""

    task: Json
    follow_ups: Sequence[tuple[Json, Link]] = ()

    @property
    def revision(self) -> str:
        tasks = self.task, *(task for task, _ in self.follow_ups)
        stamps = sorted((a["id"], a["updated_at"], a["ground_truth"]) for task in tasks for a in task["annotations"])
        return hashlib.sha256(repr(stamps).encode()).hexdigest()[:16] if stamps else ""

    def corrected(self) -> Json:
        """The task, as if each correction had been made in the annotation that it follows. Ground truth stays."""
        annotations = self.task.get("annotations")
        for task, link in self.follow_ups:
            if done := submitted(task):
                last = max(done, key=lambda each: (bool(each.get("ground_truth")), each.get("id", 0)))
                annotations = [
                    merging.merge(each, last, link.doubtful, link.given)
                    if str(each.get("id")) == link.annotation and not each.get("ground_truth")
                    else each
                    for each in annotations or []
                ]
        return self.task | {"annotations": annotations}

    def find(self, follow_up: FollowUp) -> Json | None:
        return next((task for task, link in self.follow_ups if link.follow_up == follow_up), None)

    def new_task(self, follow_up: FollowUp, config: LabelingConfig) -> Json:
        """Withheld, until it has its prediction."""
        given = tuple(dict.fromkeys(each["id"] for each in self._shown(follow_up, config) if "id" in each))
        link = Link(self.task["id"], follow_up.corrects, follow_up.doubts, given)
        meta = {KEY: SCHEMA.dump(link)}
        return {"data": self.task["data"], "meta": meta, "overlap": 0, "is_labeled": True}

    def opening(self, follow_up: FollowUp, config: LabelingConfig) -> list[Json]:
        """What the follow-up opens with. Only the doubtful masks have a score, which the list of regions shows."""
        doubts, results = {each.region: each for each in follow_up.doubts}, []
        for result in self._shown(follow_up, config):
            results.append({name: value for name, value in result.items() if name not in ("score", "origin")})
            if (doubt := doubts.get(result.get("id", ""))) and "meta" in result:
                note = f"Doubtful. Redraw it with {advice.NAMES[doubt.tool]}"
                results[-1] |= {"score": doubt.confidence, "meta": result["meta"] | {"text": [note]}}
        return advice.on_follow_up(config, follow_up.doubts, results) + results

    def _shown(self, follow_up: FollowUp, config: LabelingConfig) -> list[Json]:
        """The answer without its advice, and without those of our prompts that have served."""
        answers = (each for each in submitted(self.corrected()) if str(each["id"]) == follow_up.corrects)
        ours = [tag.get("name") for tag in (config.advice, config.contour, config.clicks) if tag is not None]
        results = next(answers, {}).get("result") or []
        return [each for each in results if each.get("from_name") not in (*ours, f"{PREFIX}box")]


def families(tasks: Iterable[Json], follow_ups: Sequence[Json]) -> Iterator[Family]:
    """`follow_ups` are all those among `tasks`. One whose task is gone stands for itself, if it has an answer."""
    waiting: dict[int, list[tuple[Json, Link]]] = defaultdict(list)
    for task in sorted(follow_ups, key=lambda each: each["id"]):
        if link := Link.of(task):
            waiting[link.task].append((task, link))
    for task in tasks:
        if not Link.of(task):
            # An import into another project keeps the links, and numbers the tasks anew.
            is_same = all(each["data"] == task["data"] for each, _ in waiting.get(task["id"], ()))
            yield Family(task, waiting.pop(task["id"], ()) if is_same else ())
    yield from (Family(task) for orphans in waiting.values() for task, _ in orphans if submitted(task))
