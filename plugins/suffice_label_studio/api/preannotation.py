"""What a task opens with, besides advice: the team's pre-annotations, and masks for its bare prompts."""

import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property

from suffice.domain.tasks import Task
from suffice.errors import PromptError, SufficeError
from suffice.forecast.model_set import ModelSet
from suffice.imaging.images import Image, decode_image
from suffice.settings import Settings
from suffice.workspace import Workspace
from suffice_label_studio import Json
from suffice_label_studio.annotations import timing
from suffice_label_studio.annotations.answers import submitted
from suffice_label_studio.api import classes, media
from suffice_label_studio.api.client import Client
from suffice_label_studio.api.restore import RestorePoint
from suffice_label_studio.labeling.config import PREFIX, LabelingConfig
from suffice_label_studio.results import masks as results
from suffice_label_studio.results import versions
from suffice_label_studio.results.origins import origins_in
from suffice_label_studio.results.percent_prompts import PercentPrompt
from suffice_label_studio.results.prompts import bare_prompts, confidence

log = logging.getLogger(__name__)

WHOLE_IMAGE_TYPES = ("choices", "taxonomy", "textarea", "number", "rating", "datetime")


@dataclass(frozen=True)
class Preannotator:
    client: Client
    config: LabelingConfig
    settings: Settings
    find_models: Callable[[Settings], ModelSet]
    team_version: str | None

    @classmethod
    def of(cls, workspace: Workspace, client: Client, project: str, config: str, settings: Settings) -> "Preannotator":
        team_version = RestorePoint.load(workspace.store, project).settings.get("model_version")
        parsed = classes.read_config(workspace.store, project, config)
        return cls(client, parsed, settings, workspace.models, team_version)

    @cached_property
    def models(self) -> ModelSet:
        return self.find_models(self.settings)

    @property
    def model_version(self) -> str:
        return versions.for_models(self.models, self.settings)

    def results(self, task: Json, several_annotators: bool) -> list[Json]:
        masks = []
        try:
            masks = [] if several_annotators else self._masks(task)
        except (SufficeError, KeyError, TypeError, ValueError) as error:
            log.warning("%s gets no masks: %s", self.name(task), error)
        return self.with_masks(task, masks, several_annotators)

    def with_masks(self, task: Json, masks: list[Json], several_annotators: bool) -> list[Json]:
        """Where several people are to answer, no region is proposed, so that opinions stay independent."""
        carried = self._carried(task)
        if several_annotators:
            regions = {r.get("id", "") for r in carried if r.get("type") not in WHOLE_IMAGE_TYPES}
            return [r for r in carried if r.get("type") in WHOLE_IMAGE_TYPES and r.get("id") not in regions]
        # Our own prompts have served once there are masks. The team's boxes stay.
        is_spent = [
            bool(masks) and r.get("from_name", "").startswith(PREFIX) and confidence(r) is None for r in carried
        ]
        return [result for result, spent in zip(carried, is_spent, strict=True) if not spent] + masks

    def sketches(self, task: Json) -> list[PercentPrompt]:
        """The bare prompts whose class a mask can have."""
        return [each for each in self._bare(task) if self.config.can_mask(each.labels)]

    def as_task(self, task: Json) -> Task:
        """Without its answers."""
        drawn, proposed, regions = [], None, frozenset[str]()
        with suppress(SufficeError, KeyError, TypeError, ValueError):  # `results` reports what cannot be read
            drawn = self.sketches(task)
            if versions.prelabel(task):
                regions = frozenset(each["id"] for each in self._carried(task) if confidence(each) is not None)
                if not drawn:
                    drawn, proposed = self._prelabeled(task)
        boxes = tuple(each.bounds.scaled(0.01, 0.01) for each in drawn if each.means == "box" and not each.rotation)
        known = str(task["id"]), self.name(task), self._address(task)
        return Task(*known, boxes_in_shares=boxes, proposed=proposed, proposed_regions=regions)

    def name(self, task: Json) -> str:
        return media.image_name(task["id"], self._address(task), task["data"].get(media.FILE, ""))

    def read(self, task: Json) -> bytes:
        return media.read_image(self.client, f"tasks/{task['id']}", self._address(task))

    def _address(self, task: Json) -> str:
        return self.config.image_address(task["data"])

    def _prelabeled(self, task: Json) -> tuple[list[PercentPrompt], tuple[float, ...] | None]:
        """The prompts of the doubtful masks, and every mask's confidence."""
        masks = [(result, sure) for result in self._carried(task) if (sure := confidence(result)) is not None]
        doubtful = [result for result, sure in masks if sure < self.settings.low_confidence]
        proposed = tuple(sure for _, sure in masks) if masks or versions.came_settled(task) else None
        return [made.drawn for made in origins_in([{"result": doubtful}], accepted=False)], proposed

    def _carried(self, task: Json) -> list[Json]:
        theirs = (versions.teams_own(task, self.team_version) or {}).get("result") or []
        advice_tag = None if self.config.advice is None else self.config.advice.get("name")
        return [result for result in theirs if result.get("from_name", "") != advice_tag]

    def _bare(self, task: Json) -> list[PercentPrompt]:
        """The prompts that lack a mask: those of the last answer, or else of the team's prediction."""
        answers = sorted(submitted(task), key=timing.saved_at)
        return bare_prompts((answers[-1]["result"] or []) if answers else self._carried(task), self.config)

    def _masks(self, task: Json) -> list[Json]:
        earlier = {result.get("id"): result for each in versions.predictions(task) for result in each["result"]}

        @cache
        def image() -> Image:
            return decode_image(self.read(task))

        masks = []
        for drawn in self.sketches(task):
            try:
                wanted = results.planned(drawn, self.config, self.settings, self.models.engine_key)
                masks.append(
                    earlier.get(wanted.region) or results.mask(wanted, image(), self.models.engine, self.config)[0]
                )
            except PromptError as error:
                log.warning("%s: one %s gets no mask. %s", self.name(task), drawn.means, error)
        return masks
