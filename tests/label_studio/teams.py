"""Simulated people with habits of their own, who work through a project's real queue."""

import json
from dataclasses import dataclass, replace
from pathlib import Path

from suffice.domain.proposals import Proposal
from suffice.domain.reviews import Suspicion
from suffice.evaluate.teams.work import Score
from suffice.imaging.patches import PackedPatch, Patch
from suffice.segment import Segmentation
from suffice_label_studio.annotations.links import Link
from suffice_label_studio.labeling.config import LabelingConfig
from suffice_label_studio.results import masks
from suffice_label_studio.results.origins import MaskOrigin
from suffice_label_studio.results.percent_prompts import PercentPrompt
from tests.export.test_export import objects
from tests.label_studio.helpers import class_of, mask_of, of_type


def config_for(classes):
    labels = "".join(f'<Label value="{name}"/>' for name in classes)
    tags = f'<BrushLabels name="mask" toName="photo">{labels}</BrushLabels><Image name="photo" value="$picture"/>'
    return f"<View>{tags}</View>"


@dataclass
class Crew:
    """`people` has each account's simulated annotator, and `scenes` each image's by its file's name."""

    project: object
    people: dict
    scenes: dict

    def work(self, turns):
        """Let everyone do so many tasks, and count those that were done."""
        self.config = LabelingConfig.parse(self.project.read()["label_config"])
        self.ids = {each["email"]: str(each["id"]) for each in self.project.client.call("GET", "/api/users/")}
        return sum(self._turn(account, person) for _ in range(turns) for account, person in self.people.items())

    def truth_about(self, coco):
        """Hold an export against the true objects."""
        found, scores = objects(coco), []
        for image in json.loads(Path(coco).read_text())["images"]:
            scene = self._scene(image["file_name"])
            marks = _matched(scene, [(each["name"], each["mask"]) for each in found if each["image_id"] == image["id"]])
            real = [mark for mark in marks if mark.place is not None]
            misnamed, total = sum(not scene.is_right(mark) for mark in real), len(scene.objects)
            scores.append(Score(scene.score(marks)[0], total, total - len(real), misnamed, len(marks) - len(real)))
        return Score.total(scores)

    def _turn(self, account, person):
        if not (task := account.next_task(self.project)):
            return False
        scene, link, opened = self._scene(task["data"]["picture"]), Link.of(task), task["predictions"][0]["result"]
        if link and not link.follow_up.admits(self.ids[account.email]):
            account.submit(task["id"], [], 2, skip=True)
            return True
        shown = {result["id"]: result for result in of_type(opened, "brushlabels")}
        seen = _matched(scene, [(class_of(result), mask_of(result)) for result in shown.values()])
        marks = dict(zip(shown, seen, strict=True))
        if not link:
            visit = person.answer(scene, opened[0]["meta"]["tool"], seen, attempt=len(task["annotations"]))
        elif link.review:  # what may be missing is among the masks, and gets as proper a look as a doubted class
            marked = (*link.review.suspicions, *(Suspicion(key, "") for key in shown if key not in link.given))
            visit = person.review(scene, marks, replace(link.review, suspicions=marked, missing=()), task["id"])
        else:  # there is no backend to click on, so they draw
            tools = {doubt.region: "polygon" if doubt.tool == "clicks" else doubt.tool for doubt in link.doubts}
            visit = person.follow_up(scene, marks, tools)
        results = {mark.mask: result for mark, result in zip(seen, shown.values(), strict=True)}
        saved = [
            self._result(scene, mark, results.get(mark.mask), f"{task['id']}-{person.name}-{key}")
            for key, mark in visit.marks.items()
        ]
        account.submit(task["id"], of_type(opened, "textarea") + saved, visit.answer.seconds)
        return True

    def _scene(self, address):
        return next(scene for name, scene in self.scenes.items() if f"-{address}".endswith(f"-{name}"))

    def _result(self, scene, mark, shown, region):
        """Return what the editor saves of a mask: one that it opened with, one by hand, or one from the backend."""
        if shown:
            return shown | {"value": shown["value"] | {"brushlabels": [mark.label]}}
        mask = mark.mask.unpack().whole(*scene.size)
        if mark.confidence is None:
            return {"id": region, **masks.in_mask_tag(mask, [mark.label], self.config)}
        box = mark.mask.unpack().box.scaled(100 / scene.size[1], 100 / scene.size[0])
        prompt = PercentPrompt(f"{region}-box", "box", ((box.x0, box.y0), (box.x1, box.y1)), (mark.label,))
        return masks.as_result(MaskOrigin(region, prompt), Segmentation(mask, mark.confidence), self.config)[0]


def _matched(scene, named_masks):
    patches = [(label, Patch.of(mask)) for label, mask in named_masks]
    return scene.matched([Proposal(label, 1, patch.box, PackedPatch.of(patch), 1) for label, patch in patches])
