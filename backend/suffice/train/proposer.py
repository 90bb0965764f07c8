"""Training the proposer of a folder of models."""

import logging
from collections.abc import Sequence
from pathlib import Path

from suffice.datasets import finished_images
from suffice.datasets.example import Example
from suffice.domain.prices import Prices
from suffice.errors import SufficeError
from suffice.propose.learning import Lesson, learn
from suffice.propose.trained import FILE
from suffice.runtime.progress import Track
from suffice.settings import Settings
from suffice.workspace import Workspace

log = logging.getLogger(__name__)


def train_proposer(examples: Sequence[Example], output: Path, settings: Settings, fresh: bool, track: Track) -> Lesson:
    """Learn a proposer, and write it or the one in use to `output`, whichever is better on held-out images."""
    workspace = Workspace(settings)
    try:
        old = None if fresh else workspace.proposer(None, settings)
    except SufficeError as error:
        log.warning("%s It is learned anew.", error)
        old = None
    prices = Prices.assumed(settings).of_checks
    lesson = learn(finished_images(examples), settings.kind, workspace.encoder(settings), prices, old, track)
    if best := lesson.model if lesson.is_better else old and old.model:
        best.save(output / FILE)
    return lesson
