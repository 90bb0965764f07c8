"""Work that people have saved and not submitted. Locks cannot be read, so only this shows who holds a task."""

import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass

from suffice.errors import SufficeError
from suffice_label_studio import Json
from suffice_label_studio.annotations.answers import submitted
from suffice_label_studio.api.client import Client, selecting, where

log = logging.getLogger(__name__)

AUTOSAVE = 7  # seconds within which the editor saves a change. It waits 5
POLL = 0.25  # seconds


def of_task(client: Client, task: int) -> list[Json]:
    """Return everyone's drafts of a task."""
    drafts: list[Json] = client.call("GET", f"/api/tasks/{task}/drafts")
    return drafts


def callers(task: Json) -> Json:
    """Return the newest draft of whoever sent a prompt, which is the only kind that its task has. It may be empty."""
    own: list[Json] = task.get("drafts") or [{}]
    return own[-1]


def people_at_work(client: Client, project: int, tasks: Sequence[Json]) -> dict[int, int]:
    """Count, by task, the people who have a draft of a new answer."""
    has_draft = where("draft_exists", "equal", "Boolean", True)
    drafted = {task["id"] for task in client.each_task(project, "id", among=has_draft)}
    counts = {}
    for task in tasks:
        if task["id"] not in drafted:
            continue
        if not submitted(task) and task["overlap"] <= 1:  # which spares a request for most
            counts[task["id"]] = 1
        elif not task["is_labeled"]:
            counts[task["id"]] = len(
                {draft["user"] for draft in of_task(client, task["id"]) if not draft["annotation"]}
            )
    return counts


@dataclass(frozen=True)
class Caller:
    """Whoever sent a prompt. The request names nobody, but only their next draft will hold that prompt."""

    client: Client
    project: str  # its number
    task: Json  # as the request has it, with the caller's drafts so far
    prompt: str  # the id

    def is_alone(self) -> bool:
        """Tell whether the task is for one person, and shows no sign of a second."""
        if self.task.get("annotations") or (self.task.get("overlap") or 1) > 1:
            return False
        if not self.client.url:
            return True
        own = {draft.get("id") for draft in self.task.get("drafts") or []}
        try:
            (task,) = self.client.each_task(self.project, "id,overlap", among=selecting([self.task["id"]]))
            drafts = of_task(self.client, self.task["id"])
        except (SufficeError, ValueError) as error:
            log.warning("Task %s may be held by two people. %s", self.task["id"], error)
            return False
        return task["overlap"] <= 1 and all(draft["id"] in own or self._holds_prompt(draft) for draft in drafts)

    def next_draft(self) -> Json | None:
        """Wait for the editor to save the prompt, and return that draft; or None if it does not come."""
        deadline = time.monotonic() + AUTOSAVE
        while self.client.url and time.monotonic() < deadline:
            try:
                if draft := next(filter(self._holds_prompt, of_task(self.client, self.task["id"])), None):
                    return draft
            except SufficeError:  # `is_alone` has reported it
                break
            time.sleep(POLL)
        return None

    def _holds_prompt(self, draft: Json) -> bool:
        return any(result.get("id") == self.prompt for result in draft.get("result") or [])
