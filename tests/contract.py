"""What the core asks of every annotation server. Each plugin's test_contract.py gives these tests its `desk`.

`desk.open(names)` makes a project of photographs, connected for three people, and returns its address.
`desk.take(person)` is that person's next `Turn`, or None.
"""

import json
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from suffice import SufficeError, load_image
from suffice.domain.tasks import Assignment
from suffice.imaging.images import decode_image
from suffice.runtime.progress import silent
from suffice.workspace import Workspace
from tests.support.plans import forecast_of

PRICES = {"box": 7, "contour": 20, "polygon": 54}
SIZES = {"coins": (384, 303), "flower": (640, 427), "rocket": (640, 427)}
# Left, top, width and height, in percent.
COINS = [(4.5, 10, 14, 16), (20, 11.5, 12, 14.5), (34, 10, 13, 14.5), (49, 8.5, 14, 17), (79, 4, 17, 21)]
SKY, FLOWER = (3, 3, 17, 17), (25, 17.5, 46, 71.5)


@dataclass
class Turn:
    photo: str
    tool: str  # as advised
    shown: int  # regions that it opens with
    answer: Callable  # given a tool and a place, it replaces those, and takes the tool's price in time
    saved: Callable  # the answer's regions, as the server has them now


class Contract:
    def opened(self, desk, *names):
        address, workspace = desk.open(names), Workspace()
        project = workspace.project(address)
        return project, workspace.settings_for(project.key)

    def assigned(self, project, **wanted):
        """In that order: each photograph's tool and annotators."""
        tasks = {photo: next(each for each in project.tasks() if photo in each.name) for photo in wanted}
        return [
            Assignment(tasks[photo], forecast_of(0.3, 0.6, 0.8), rank, tool, annotators, annotators * PRICES[tool])
            for rank, (photo, (tool, annotators)) in enumerate(wanted.items(), start=1)
        ]

    def test_each_image_is_a_task(self, desk, photos):
        project, _ = self.opened(desk, "coins", "flower")
        tasks = project.tasks()
        assert len({each.id for each in tasks}) == 2 and tasks == project.tasks()
        for task, name in zip(tasks, ("coins", "flower"), strict=True):
            assert name in task.name and not task.work and project.annotated(task) is None
            assert np.array_equal(decode_image(project.read_image(task)), load_image(photos[name]))

    def test_work_is_served_as_assigned_and_withheld_reversibly(self, desk):
        project, settings = self.opened(desk, "coins", "flower", "rocket")
        plan = self.assigned(project, flower=("contour", 2), rocket=("polygon", 2), coins=("box", 0))
        assert project.apply(plan, settings, silent) > 0 and project.apply(plan, settings, silent) == 0
        served = []
        for person in range(3):
            while turn := desk.take(person):
                served.append((turn.photo, turn.tool, turn.shown, person))
                turn.answer("polygon", FLOWER)
        assert served[0][0] == "flower" and len(set(served)) == 4
        assert Counter(each[:3] for each in served) == {("flower", "contour", 0): 2, ("rocket", "polygon", 0): 2}
        assert [task.answered for task in project.tasks()] == [0, 2, 2]

        project.apply(self.assigned(project, coins=("box", 1), flower=("box", 2), rocket=("box", 2)), settings, silent)
        assert next(filter(None, map(desk.take, range(3)))).photo == "coins"

    def test_an_answer_that_arrives_after_the_plan_is_not_asked_for_again(self, desk):
        project, settings = self.opened(desk, "flower")
        project.apply(plan := self.assigned(project, flower=("polygon", 1)), settings, silent)
        desk.take(0).answer("polygon", FLOWER)
        project.apply(plan, settings, silent)
        assert not any(map(desk.take, range(3)))

    @pytest.mark.parametrize("tool", ["box", "contour"])
    def test_a_bare_prompt_gets_its_mask_once(self, desk, tool):
        project, settings = self.opened(desk, "flower")
        project.apply(self.assigned(project, flower=(tool, 1)), settings, silent)
        (before,), turn = project.tasks(), desk.take(0)
        turn.answer(tool, FLOWER)
        drawn, (task,) = turn.saved(), project.tasks()
        assert task.revision != before.revision and [answer.tools for answer in task.work] == [(tool,)]
        writes = [project.append_masks(project.tasks()[0], settings) for _ in range(2)]
        if tool in desk.replaced_by_masks:  # a running backend may have been quicker
            assert writes[1] == 0
        else:
            assert task.work[0].confidences == (None,) and writes == [1, 0]

        ((answer,),), (task,) = [each.answers for each in project.tasks()], project.tasks()
        assert turn.saved()[:-1] == ([] if tool in desk.replaced_by_masks else drawn)
        assert answer.seconds == (None if desk.is_untimed else PRICES[tool])
        ((region,),) = [each.regions for each in project.annotated(task).read_submissions(427, 640)]
        assert (region.tool, region.confidence, region.origin[0]) == (tool, answer.confidences[0], answer.id)
        assert region.label == "Plant" and 0.16 < region.patch.area / (427 * 640) < 0.3
        assert answer.annotator in project.people() and project.link(task.id).startswith(desk.url)

    def test_the_scheduler_spends_a_budget_and_the_export_has_the_corrections(self, desk, run):
        address, turns = desk.open(["coins", "flower", "rocket"]), []
        command = "run", address, "--once", "--json", "--budget", "4m", "--audit-share", "0", "--balance", "1"
        while (status := json.loads(run(*command).out))["committed"]:
            assert status["spent"] + status["committed"] <= 240 and len(turns) < 12
            before = len(turns)
            for turn in filter(None, map(desk.take, range(3))):
                earlier = sum(photo == turn.photo and not shown for photo, _, shown in turns)
                tool = "box" if turn.photo == "rocket" and not turn.shown else turn.tool
                tool = tool if tool in PRICES else "polygon"  # which is as good as any clicks
                turn.answer(tool, {"coins": COINS[earlier], "flower": FLOWER, "rocket": SKY}[turn.photo])
                turns.append((turn.photo, tool, turn.shown))
            assert len(turns) > before

        assert status["spent"] == sum(PRICES[tool] for _, tool, _ in turns) and not any(map(desk.take, range(3)))
        assert any(photo == "rocket" and shown for photo, _, shown in turns)
        opinions = Counter(photo for photo, _, shown in turns if not shown)
        assert opinions["coins"] > 1 == opinions["flower"]
        run("export", address, "--all-interpretations", "-o", "coco.json")
        coco = json.loads(Path("coco.json").read_text())
        names = {each["id"]: Path(each["file_name"]).stem for each in coco["images"]}
        found = {photo: [a for a in coco["annotations"] if names[a["image_id"]] == photo] for photo in opinions}
        assert len(found["coins"]) == opinions["coins"] and [each["tool"] != "box" for each in found["rocket"]] == [
            True
        ]

    def test_disconnecting_keeps_the_answers(self, desk):
        project, settings = self.opened(desk, "flower")
        project.require_ours()
        project.disconnect(silent)
        with pytest.raises(SufficeError, match="suffice connect"):
            project.require_ours()
        project.connect(settings)
        project.apply(self.assigned(project, flower=("polygon", 1)), settings, silent)
        (turn := desk.take(0)).answer("polygon", FLOWER)
        drawn = turn.saved()
        assert project.disconnect(silent) and turn.saved() == drawn
        assert [each is not None for each in project.archive()] == [True]
