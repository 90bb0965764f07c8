"""What must hold at every step of a history. The evidence is the server's rows, and what people have done.

Each image has four cells, and each cell holds one object at most. So two masks in one cell are one object twice.
"""

import copy
import json
from collections import Counter

from suffice.planning import pace
from suffice.store.follow_up_log import FollowUpLog
from suffice.workspace import Workspace
from suffice_label_studio.labeling.config import LabelingConfig

SIDE, CELLS = 40, range(4)
LINK = "suffice_follow_up"


def name_of(result):
    """Return the id that a person's region has, or that the prompt of an appended mask has."""
    return result.get("meta", {}).get("made", {}).get("drawn", {}).get("id") or result["id"]


def cell_of(result):
    """Every region's name begins with its cell."""
    return int(name_of(result)[0]) if name_of(result)[0].isdigit() else None


def shape_of(result):
    """Return what a person drew, whichever tag now holds it."""
    return result.get("meta", {}).get("polygon") or result["value"].get("points") or result["value"]


class Promises:
    def __init__(self, server, project, settings, team):
        self.server, self.project, self.team = server, project, team
        self.workspace = Workspace(settings)
        self.opened = self.workspace.project(project.address)
        self.found = copy.deepcopy(server.tables["projects"][project.id])
        self.untouchable = {}  # by id, annotations as they must stay
        self.saved = {}  # by annotation, the latest last: its results as a person saved them
        self.acts = []  # oldest first: an annotation's id, a cell, and the region drawn there or None for a deletion
        self.paid = {}  # seconds, by the annotations that a whole round has seen

    def note_saving(self, number, before):
        annotation = self.server.tables["annotations"][number]
        self.saved.pop(number, None)
        results = self.saved[number] = copy.deepcopy(annotation["result"])
        for cell in () if annotation["was_cancelled"] else CELLS:
            old, new = ([each for each in found if cell_of(each) == cell] for found in (before, results))
            if old != new:
                self.acts.append((number, cell, new[-1] if new and new[-1] not in old else None))

    def freeze(self, annotation):
        self.untouchable[annotation["id"]] = copy.deepcopy(annotation)

    def tasks(self):
        return self.server.rows("tasks", project=self.project.id)

    def check_saved_work(self):
        """Nobody's regions are lost or altered on the server, no mask is doubled, and earlier work is as it was."""
        for number, annotation in self.server.tables["annotations"].items():
            assert annotation == self.untouchable.get(number, annotation), "an earlier annotation was written to"
            saved, now = self.saved[number], annotation["result"]
            assert [(r["id"], shape_of(r)) for r in now[: len(saved)]] == [(r["id"], shape_of(r)) for r in saved]
            assert max(Counter(name_of(r) for r in now if r["type"] == "brushlabels").values(), default=0) < 2
            assert {name_of(each) for each in now[len(saved) :]} <= {each["id"] for each in saved}

    def final_answers(self, opened=None):
        """Return by image the warnings, and for each final answer its objects' names and classes by cell."""
        archive, found = (opened or self.opened).archive(), {}
        log = FollowUpLog.load(self.workspace.store, archive.key)
        names = {r["id"]: name_of(r) for each in self.server.rows("annotations") for r in each["result"]}
        for task in filter(None, archive):
            submissions, answers = task.read_submissions(SIDE, SIDE), []
            for each in submissions:
                objects = [(names[r.origin[1]], r.label) for r in each.regions] + [(s.id, None) for s in each.sketches]
                answers.append({int(name[0]): (name, label) for name, label in objects})
                assert len(answers[-1]) == len(objects), f"an object is doubled in task {task.id}: {objects}"
            image = self.server.tables["tasks"][int(task.id)]["data"]["picture"]
            assert image not in found, f"{image} is exported twice"
            found[image] = log.warnings(task, submissions), answers
        return found

    def check_final_answers(self, renamed):
        """What a person drew is exported unless they or a later act replaced it, or else a warning names the task."""
        final, annotations = self.final_answers(), self.server.tables["annotations"]
        acts = [(annotations[number], cell, drawn) for number, cell, drawn in self.acts if number in annotations]
        for place, (annotation, cell, drawn) in enumerate(acts):
            image = self.image_of(annotation)
            if drawn is None or any(c == cell and self.image_of(a) == image for a, c, _ in acts[place + 1 :]):
                continue
            (label,) = drawn["value"].get(drawn["type"], [None])
            warnings, answers = final[image]
            found = (answer[cell] for answer in answers if cell in answer and answer[cell][0] == name_of(drawn))
            if label == "Logo" or any(None in (label, now) or now == renamed.get(label, label) for _, now in found):
                continue
            assert warnings, f"{drawn['id']} has vanished from {image} without a word"
            related = [each for each in annotations.values() if self.image_of(each) == image]
            is_latest = annotation is max(related, key=lambda each: list(self.saved).index(each["id"]))
            assert not is_latest or any(each["ground_truth"] for each in related), (
                f"{drawn['id']} lost to an earlier act"
            )

    def image_of(self, annotation):
        return self.server.tables["tasks"][annotation["task"]]["data"]["picture"]

    def measure_prices(self):
        settings, tasks = self.workspace.settings_for(self.opened.key), self.opened.tasks()
        self.costs = pace.team_prices(tasks, settings)

    def left(self, budget):
        present = {each["id"]: each["lead_time"] for each in self.server.rows("annotations", ground_truth=False)}
        return max(0, budget - sum((self.paid | present).values()))

    def open_seconds(self):
        """Price what the queue would hand out. Tasks with a draft are left out, since they stay whatever the budget."""
        return sum(self.price(task) for task in self.tasks() if not self.server.rows("drafts", task=task["id"]))

    def price(self, task):
        costs, visitors = (
            self.costs,
            {each["completed_by"] for each in self.server.rows("annotations", task=task["id"])},
        )
        places = min(self.server.places_left(task), max(0, self.team - len(visitors)))
        seconds = costs.tool_seconds
        if link := task["meta"].get(LINK):
            return places * (costs.overhead + sum(seconds[doubt["tool"]] for doubt in link["doubts"]))
        advice = (result["meta"] for each in self.server.shown(task) for result in each["result"][:1])
        # A further opinion on instances is priced by the objects that the first one found, which may be none.
        objects = 0 if costs.overhead and visitors else costs.objects
        return places * (costs.overhead + objects * seconds[next(advice, {}).get("tool", "box")])

    def check_round(self, status, budget):
        work = (each for each in self.server.rows("annotations") if not each["ground_truth"])
        self.paid |= {each["id"]: each["lead_time"] for each in work}
        assert self.open_seconds() <= self.left(budget) + 0.01
        assert status.spent >= sum(self.paid.values()) - 0.01
        config = LabelingConfig.parse(self.server.tables["projects"][self.project.id]["label_config"])
        assert config.copied_classes == config.mask_labels
        if status.state != "done":
            return
        for task in (task for task in self.tasks() if LINK not in task["meta"]):
            family = [
                each for each in self.server.rows("annotations") if self.image_of(each) == task["data"]["picture"]
            ]
            assert family, f"the status says done, and nobody has seen task {task['id']}"
        for annotation in self.server.rows("annotations", was_cancelled=False, ground_truth=False):
            ours = {r["id"] for r in annotation["result"] if r["from_name"] in ("suffice_box", "suffice_polygon")}
            masked = {name_of(result) for result in annotation["result"] if result["from_name"] == "mask"}
            is_earlier = annotation["created_at"] < self.server.rows("ml")[0]["created_at"]
            assert is_earlier or ours <= masked, f"the status says done, and annotation {annotation['id']} lacks a mask"

    def check_reimport(self, copy_of_project):
        """An import of the project's export has each image once, with no object doubled.

        It has lost the times of edits. So it has the same objects wherever those decided nothing.
        """
        copy_of_project.add(*json.loads(self.project.own_export()))
        before, after = self.final_answers(), self.final_answers(self.workspace.project(copy_of_project.address))
        assert before.keys() == after.keys()
        for image, (warnings, answers) in before.items():
            names = [
                sorted(name for answer in each for name, _ in answer.values()) for each in (answers, after[image][1])
            ]
            assert warnings or after[image][0] or names[0] == names[1], image
        for task in self.server.rows("tasks", project=copy_of_project.id):
            copy_of_project.client.call("DELETE", f"/api/tasks/{task['id']}/")

    def check_disconnected(self):
        project = self.server.tables["projects"][self.project.id]
        assert project | {"label_config": ""} == self.found | {"label_config": ""}
        assert self.server.rows("ml") == self.server.rows("webhooks") == self.server.rows("predictions") == []
        assert all(task["overlap"] == 1 for task in self.tasks())
