"""What every step needs to know of the project that it works on."""

import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, cached_property

from suffice.errors import PromptError, SufficeError
from suffice.forecast.model_set import ModelSet
from suffice.imaging.images import Image, Mask
from suffice.propose.proposer import Proposer
from suffice.segment.prompts import segment_prompts
from suffice.settings import Settings
from suffice.workspace import Workspace
from suffice_label_studio import Json
from suffice_label_studio.api import classes, media
from suffice_label_studio.api.client import Client
from suffice_label_studio.api.restore import RestorePoint
from suffice_label_studio.labeling.config import LabelingConfig
from suffice_label_studio.results import masks, versions
from suffice_label_studio.results.advice import AdviceArea
from suffice_label_studio.results.origins import MaskOrigin
from suffice_label_studio.results.percent_prompts import PercentPrompt

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ProjectContext:
    """A project's labeling config, settings and models, as they stand for one request or one step of a round."""

    key: str  # the project's in the store
    client: Client
    config: LabelingConfig
    settings: Settings
    find_models: Callable[[Settings], ModelSet]
    team_version: str | None = None  # of the predictions that the project showed before it was connected
    find_proposer: Callable[[str, Settings], Proposer | None] | None = None
    has_backend: bool = True  # false for tasks that are made for a project which is not connected

    @classmethod
    def load(cls, workspace: Workspace, client: Client, key: str, config: str, settings: Settings) -> "ProjectContext":
        """Return the context of a project that has that labeling config, with what the store knows of it."""
        team_version = RestorePoint.load(workspace.store, key).settings.get("model_version")
        parsed = classes.read_config(workspace.store, key, config)
        return cls(key, client, parsed, settings, workspace.models, team_version, workspace.proposer)

    @cached_property
    def models(self) -> ModelSet:
        """Return the project's models. They are looked up when first needed, and stay the same for this context."""
        return self.find_models(self.settings)

    @cached_property
    def classifier(self) -> Proposer | None:
        """Return the model that names the object of a prompt without a class, unless there is nothing to choose."""
        if self.find_proposer is None or self.settings.label or len(self.config.mask_labels) < 2:
            return None
        try:
            return self.find_proposer(self.key, self.settings)
        except SufficeError:  # the scheduler reports a damaged model, and learns another
            return None

    def class_of(self, image: Image, mask: Mask) -> str | None:
        """Return the class that the project's proposer gives the object in a mask, or None if it cannot tell."""
        try:
            return self.classifier.classify(image, mask, self.config.mask_labels) if self.classifier else None
        except SufficeError as error:
            log.warning("A mask gets the usual class. %s", error)
            return None

    @property
    def model_version(self) -> str:
        return versions.for_models(self.models, self.settings)

    @cached_property
    def advice(self) -> AdviceArea:
        return AdviceArea(self.config, self.settings, self.has_backend)

    def image_address(self, task: Json) -> str:
        return self.config.image_address(task["data"])

    def task_name(self, task: Json) -> str:
        """Return what messages call the task."""
        return media.image_name(task["id"], self.image_address(task), task["data"].get(media.FILE, ""))

    def read_image(self, task: Json) -> bytes:
        return media.read_image(self.client, f"tasks/{task['id']}", self.image_address(task))

    def origin_for(self, prompt: PercentPrompt) -> MaskOrigin:
        """Choose the class and the id that a prompt's mask gets in this project."""
        return masks.origin_for(prompt, self.config, self.settings, self.models.engine_key)

    def masks_for(
        self, task: Json, prompts: Iterable[PercentPrompt], image: Callable[[], Image]
    ) -> dict[PercentPrompt, Json]:
        """Make a mask result for each of a task's saved prompts. One that cannot be used gets a warning instead."""

        def warn(prompt: PercentPrompt, error: PromptError) -> None:
            log.warning("%s: one %s gets no mask. %s", self.task_name(task), prompt.kind, error)

        results, image = {}, cache(image)
        for prompt, segmentation in segment_prompts(prompts, image, lambda: self.models.engine, warn):
            predicted = None if prompt.labels else self.class_of(image(), segmentation.mask)
            origin = masks.with_class(self.origin_for(prompt), predicted)
            results[prompt], _ = masks.as_result(origin, segmentation, self.config)
            if predicted:
                results[prompt]["meta"]["text"].append(masks.PREDICTED)
        return results
