"""Seeded histories of a live project, on the Label Studio in memory and with the real scheduler and plugin.

People answer, edit, delete, draft and rename classes, the budget changes, hosts fail, and Suffice is killed after any
single write. `Promises` checks each step. The models are stand-ins.
"""

import copy
import io
import random
import zlib
from collections import Counter
from contextlib import contextmanager
from functools import cache
from itertools import count

import numpy as np
import PIL.Image
import pytest

from suffice import SufficeError
from suffice.connection import connecting
from suffice.domain.budget import Budget
from suffice.domain.forecasts import RawForecast
from suffice.forecast.forecaster import Forecaster
from suffice.forecast.library import ModelLibrary
from suffice.imaging.shapes import Box, fill
from suffice.runtime import plugins
from suffice.runtime.progress import silent
from suffice.scheduler import backoff
from suffice.scheduler.request import PlanRequest
from suffice.scheduler.round import Scheduler
from suffice.segment import Segmentation
from suffice.settings import Settings
from suffice.workspace import Workspace
from suffice_label_studio.api.client import Client
from suffice_label_studio.demo.studio import ANNOTATORS
from suffice_label_studio.queue import writer
from suffice_label_studio.results import formats
from tests.contract import PRICES
from tests.label_studio.helpers import Annotator, Site, in_memory, region
from tests.label_studio.memory import MemoryStudio
from tests.label_studio.promises import CELLS, LINK, SIDE, Promises, cell_of

SIZE = {"original_width": SIDE, "original_height": SIDE}
CONFIG = """<View>
  <Image name="photo" value="$picture"/>
  <BrushLabels name="mask" toName="photo"><Label value="Cat"/><Label value="Dog"/></BrushLabels>
  <RectangleLabels name="found" toName="photo"><Label value="Cat"/><Label value="Logo"/></RectangleLabels>
</View>"""
STEPS = {  # with their weights
    "run_a_round": 9,
    "crash": 4,
    "apply_a_plan": 1,
    "answer": 10,
    "answer_again": 1,
    "save_a_draft": 1,
    "edit": 4,
    "mark_as_truth": 0.3,
    "delete_an_annotation": 1.2,
    "delete_a_task": 0.5,
    "import_a_task": 0.5,
    "change_a_class": 0.7,
    "change_the_budget": 1.5,
    "toggle_an_outage": 1.2,
}


class Killed(BaseException):
    """Nothing catches it, as nothing catches SIGKILL."""


class Engine:
    """It fills the box, and is sure of about a third of its masks."""

    def segment(self, image, prompt=None, clicks=()):
        luck = zlib.crc32(repr(prompt).encode() + image.tobytes()) % 3
        return Segmentation(fill(prompt, SIDE, SIDE), (0.3, 0.5, 0.97)[luck])


def run_models(_, content, boxes):
    luck = random.Random(content)
    return RawForecast(luck.random(), [[grade := luck.uniform(1, 3), grade + 0.5]], False)


@contextmanager
def stand_in_models():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ModelLibrary, "_engine", lambda *_: Engine())
        patch.setattr(Forecaster, "run_models", run_models)
        patch.setattr(Forecaster, "saliency", lambda *_: np.ones((8, 8)))
        patch.setattr(plugins, "entry_points", cache(plugins.entry_points))  # these two only save time
        patch.setattr(Client, "route", cache(Client.route))
        patch.setattr(backoff, "FIRST_WAIT", 0)
        yield patch


def live_through(seed, home, steps=40):
    """Run one history, and return how often each kind of thing happened in it."""
    server = MemoryStudio()
    with in_memory(server), stand_in_models() as patch:
        history = History(seed, server, home)
        patch.setattr(writer, "MOST_SINGLE_WRITES", history.random.choice([1, 100]))
        try:
            history.live(steps)
        except Exception as error:
            error.add_note(f"The history of seed {seed}: {', '.join(history.log)}")
            raise
    return history.counts


class History:
    def __init__(self, seed, server, home):
        self.random, self.server, self.names = random.Random(seed), server, count()
        self.settings, self.log, self.counts = Settings(home=home), [], Counter()
        self.team = [Annotator(server, email) for email in ANNOTATORS[: self.random.randint(1, 3)]]
        self.project = Site(server, self.team, {}).new_project(config=CONFIG)
        self.classes, self.present = ["Cat", "Dog"], {}
        self.promises = Promises(server, self.project, self.settings, len(self.team))
        self.kind, self.budget = self.random.choice(["foreground", "instances"]), self.pick_budget()
        self.pace = self.random.choice([0.5, 1, 1, 3])  # of the assumed prices
        self.drafts, self.most_open, self.writes_left = {}, None, None

        for _ in range(self.random.randint(2, 6)):
            self.import_a_task()
        for task in self.random.sample(self.tasks, self.random.randint(0, 2)):
            box = self.box(0, "found") | {"type": "rectanglelabels"}
            box["value"]["rectanglelabels"] = [self.random.choice(["Cat", "Logo"])]
            self.submit(self.team[0], task, [box], ground_truth=self.random.random() < 0.3)
        for annotation in server.rows("annotations"):
            self.promises.freeze(annotation)
        self.restart()
        server.after_write = self.after_write
        flags = {"kind": self.kind, "annotators": len(self.team), "objects": 2, "ambiguity_threshold": 0.3}
        flags["extra_annotators"] = self.random.choice([0, 0, 1, 4])
        flags["quality_share"] = 0.2 * (seed % 3 == 2)
        self.repeat_after_a_crash(lambda: self.connect(**flags))

    def live(self, steps):
        self.run_a_round()
        for (step,) in (self.random.choices(list(STEPS), STEPS.values()) for _ in range(steps)):
            self.log.append(step)
            getattr(self, step)()
            self.check()
        self.server.is_down = self.server.images_are_down = False
        self.run_a_round()
        self.promises.check_reimport(Site(self.server, (), {}).new_project(config=self.config["label_config"]))
        self.repeat_after_a_crash(self.disconnect)
        self.promises.check_disconnected()
        self.check()

    def check(self):
        with self.server_up():
            self.promises.check_saved_work()
            self.promises.check_final_answers(self.present)

    def after_write(self, user):
        if not (self.writes_left or self.most_open is not None) or user != self.server.token:
            return
        self.counts["writes"] += 1
        self.promises.check_saved_work()
        if self.most_open is not None:
            assert self.promises.open_seconds() <= self.most_open + 0.01, "a write opened more than either plan"
        if self.writes_left is not None:
            self.writes_left -= 1
            if not self.writes_left:
                raise Killed

    @contextmanager
    def server_up(self):
        was_down, self.server.is_down = self.server.is_down, False
        yield
        self.server.is_down = was_down

    # What Suffice does.

    def restart(self):
        self.workspace, self.scheduler = Workspace(self.settings), None

    def connect(self, **flags):
        project = self.workspace.project(self.project.address)
        connecting.connect(self.workspace, project, flags | {"budget": f"{self.budget}s"})

    def run_a_round(self):
        with self.watched():
            project = self.scheduler.project if self.scheduler else self.workspace.project(self.project.address)
            self.scheduler = self.scheduler or Scheduler(self.workspace, project, silent)
            self.promises.check_round(self.scheduler.round().status, self.budget)
            self.counts["rounds"] += 1

    def apply_a_plan(self):
        with self.watched():
            project = self.workspace.project(self.project.address)
            request = PlanRequest(Budget(self.budget), self.workspace.settings_for(project.key))
            scheduler = Scheduler(self.workspace, project, silent)
            scheduler.apply(scheduler.decide(request, will_apply=True))
            assert self.promises.open_seconds() <= self.promises.left(self.budget) + 0.01
            self.counts["plans"] += 1

    def disconnect(self):
        connecting.disconnect(self.workspace, self.workspace.project(self.project.address), silent)

    def crash(self):
        self.kill(self.random.choice([self.run_a_round] * 3 + [self.apply_a_plan]), most_writes=5)

    def repeat_after_a_crash(self, command):
        self.kill(command, most_writes=12)
        command()

    def kill(self, command, most_writes):
        """End the command after one of its first writes, if it makes that many."""
        self.writes_left = self.random.randint(1, most_writes)
        try:
            command()
        except Killed:
            self.counts["crashes"] += 1
            self.restart()
        self.writes_left = None

    @contextmanager
    def watched(self):
        with self.server_up():
            self.promises.measure_prices()
        self.most_open = max(self.promises.open_seconds(), self.promises.left(self.budget))
        try:
            yield
        except SufficeError:
            assert self.server.is_down or self.server.images_are_down or all(task["meta"] for task in self.tasks)
            self.counts["refusals"] += 1
        finally:
            self.most_open = None

    # What people do.

    def answer(self):
        person = self.random.choice(self.team)
        if not (task := person.next_task(self.project)):
            return
        shown = copy.deepcopy(task["predictions"][0]["result"]) if task["predictions"] else []
        if self.random.random() < 0.08:
            self.submit(person, task, shown, skip=True)
        elif link := task["meta"].get(LINK):
            self.correct(person, task, shown, link["doubts"])
        else:
            assert [each["type"] for each in shown] in ([], ["textarea"]) or not self.annotations(task)
            cells = self.random.sample(CELLS, self.random.randint(0, 3))
            self.submit(
                person, task, [each for each in shown if each["type"] == "textarea"] + list(map(self.draw, cells))
            )

    def correct(self, person, task, shown, doubts):
        results = copy.deepcopy(shown)
        for doubt in doubts:
            cell = next((cell_of(each) for each in shown if each["id"] == doubt["region"]), None)
            habit = self.random.choice(["redraws", "redraws", "draws on top", "deletes", "leaves"])
            if habit in ("redraws", "deletes"):
                results = [each for each in results if each["id"] != doubt["region"]]
            if habit in ("redraws", "draws on top") and cell is not None:
                label = self.present.get(doubt["label"], doubt["label"]) if habit == "draws on top" else None
                results = [*results, self.draw(cell, label, self.random.choice(["polygon", "polygon", "box"]))]
        self.submit(person, task, self.changed(results) if self.random.random() < 0.4 else results, opened_with=shown)
        self.counts["corrections"] += 1

    def answer_again(self):
        """From the Data Manager, anyone can add a further annotation to any task."""
        if tasks := [task for task in self.tasks if not task["meta"]]:
            self.submit(
                self.random.choice(self.team), self.random.choice(tasks), [self.draw(self.random.choice(CELLS))]
            )

    def save_a_draft(self):
        person = self.random.choice(self.team)
        if (task := person.next_task(self.project)) and (person, task["id"]) not in self.drafts:
            self.drafts[person, task["id"]] = person.save_draft(task["id"], [self.draw(0)])

    def edit(self):
        if annotation := self.pick_annotation():
            before, results = annotation["result"], self.changed(copy.deepcopy(annotation["result"]))
            self.team[0].update(annotation["id"], result=results, lead_time=annotation["lead_time"] + 2)
            self.promises.note_saving(annotation["id"], before)
            if annotation["id"] in self.promises.untouchable:
                self.promises.freeze(annotation)
            self.counts["edits"] += 1

    def mark_as_truth(self):
        if annotation := self.pick_annotation():
            self.team[0].update(annotation["id"], ground_truth=True)
            self.promises.freeze(annotation)

    def delete_an_annotation(self):
        if annotation := self.pick_annotation():
            self.team[0].delete("annotations", annotation["id"])
            self.counts["deletions"] += 1

    def delete_a_task(self):
        if self.tasks:
            self.team[0].delete("tasks", self.random.choice(self.tasks)["id"])
            self.counts["deletions"] += 1

    def import_a_task(self):
        path = f"/data/upload/1/{next(self.names)}.png"
        PIL.Image.frombytes("L", (SIDE, SIDE), self.random.randbytes(SIDE**2)).save(file := io.BytesIO(), "PNG")
        self.server.files[path] = file.getvalue()
        self.team[0].session.post(f"{self.server.url}{self.project.path}/import", json=[{"picture": path}])

    def change_a_class(self):
        """One at a time between rounds, since two changes side by side cannot be told from one."""
        config, new = self.config, f"Class {next(self.names)}"
        if f'"{self.classes[-1]}"' not in config["label_config"].partition('name="suffice_polygon"')[2]:
            return
        if self.random.random() < 0.5:
            old = self.classes.pop()
            self.present = {name: new if now == old else now for name, now in self.present.items()} | {old: new}
            config["label_config"] = config["label_config"].replace(f'"{old}"', f'"{new}"', 1)
        else:
            config["label_config"] = config["label_config"].replace("</Brush", f'<Label value="{new}"/></Brush')
        self.classes.append(new)
        self.counts["class changes"] += 1

    def change_the_budget(self):
        if not self.server.is_down:
            self.budget = self.pick_budget()
            self.connect()

    def toggle_an_outage(self):
        state = self.random.choice([(False, False)] * 2 + [(True, False), (False, True), (False, True)])
        self.server.is_down, self.server.images_are_down = state

    def changed(self, results):
        """Return the results with one cell emptied, drawn anew, or given another class."""
        cell, habit = self.random.choice(CELLS), self.random.choice(["empties", "draws", "renames"])
        masks = [each for each in results if cell_of(each) == cell and each["type"] in ("brushlabels", "polygonlabels")]
        if habit == "renames" and masks:
            masks[-1]["value"][masks[-1]["type"]] = [self.random.choice(self.classes)]
            return results if len(masks) == 1 else [each for each in results if cell_of(each) != cell] + masks[-1:]
        return [each for each in results if cell_of(each) != cell] + ([] if habit == "empties" else [self.draw(cell)])

    def draw(self, cell, label=None, tool=None):
        tool, label = (
            tool or self.random.choice(["box", "box", "box", "polygon", "brush"]),
            label or self.random.choice(self.classes),
        )
        box = self.box(cell, "suffice_box")
        x, y, width, height = (box["value"][key] for key in ("x", "y", "width", "height"))
        if tool == "polygon":
            value = {
                "points": [[x, y], [x + width, y], [x + width, y + height], [x, y + height]],
                "polygonlabels": [label],
            }
            return region("polygonlabels", "suffice_polygon", value, id=box["id"], **SIZE)
        if tool == "brush":
            mask = fill(Box(x, y, x + width, y + height).scaled(SIDE / 100, SIDE / 100), SIDE, SIDE)
            return region(
                "brushlabels",
                "mask",
                formats.encode(mask, "brushlabels") | {"brushlabels": [label]},
                id=box["id"],
                **SIZE,
            )
        return box

    def box(self, cell, tag):
        left, top, side = 50 * (cell % 2), 50 * (cell // 2), self.random.uniform(33, 42)
        value = {"x": left + 4, "y": top + 4, "width": side, "height": side}
        return region("rectangle", tag, value, id=f"{cell}-{next(self.names)}", **SIZE)

    def submit(self, person, task, results, skip=False, opened_with=(), **more):
        new = [each for each in results if each["type"] != "textarea" and each not in opened_with]
        usual = sum(PRICES["box" if each["type"].startswith("rectangle") else "polygon"] for each in new)
        seconds = round(2 + self.pace * usual * self.random.uniform(0.5, 1.2), 1)
        if (draft := self.drafts.pop((person, task["id"]), None)) is not None:
            more["draft_id"] = draft
        number = person.submit(task["id"], results, seconds, skip, **more)
        self.promises.note_saving(number, opened_with)
        self.counts["answers"] += 1

    def pick_budget(self):
        return self.random.randint(20, self.random.choice([300, 1000, 4000]))

    def pick_annotation(self):
        found = self.server.rows("annotations", was_cancelled=False)
        corrected = [each for each in found if len(self.family(self.server.tables["tasks"][each["task"]])) > 1]
        return self.random.choice(found + 3 * corrected) if found else None

    # What the server holds.

    @property
    def tasks(self):
        return self.promises.tasks()

    @property
    def config(self):
        return self.server.tables["projects"][self.project.id]

    def family(self, task):
        return [each for each in self.tasks if each["data"] == task["data"]]

    def annotations(self, task):
        return self.server.rows("annotations", task=task["id"])
