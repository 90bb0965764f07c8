"""Giving answers the masks that they lack, so that the server's own exports hold all of the work."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field

from suffice.domain.tasks import Task
from suffice.errors import ImageError
from suffice.servers.protocol import Project
from suffice.settings import Settings

log = logging.getLogger(__name__)


@dataclass
class Completion:
    """What came of appending the missing masks."""

    writes: int = 0
    unreadable: list[Task] = field(default_factory=list)  # these still lack masks, for want of their images


def complete(project: Project, tasks: Sequence[Task], settings: Settings) -> Completion:
    """Append the missing masks of those tasks. A task whose image cannot be read is reported and passed over."""
    done = Completion()
    for task in tasks:
        if not task.lacking:
            continue
        try:
            done.writes += project.append_masks(task, settings)
        except ImageError as error:
            log.warning("%s gets no mask yet: it %s.", task.name, error)
            done.unreadable.append(task)
    return done
