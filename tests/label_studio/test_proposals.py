"""Proposals in a live project: from the team's own model, and from the proposer that `suffice run` learns."""

import json
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import expect

from suffice.datasets import read_examples
from suffice.imaging.patches import Patch
from suffice.propose import fitting
from suffice.scheduler.loop import run_when_possible
from suffice.workspace import Workspace
from suffice_label_studio.demo.project import create_project
from suffice_label_studio.results import formats, versions
from tests.label_studio.editor import Editor
from tests.label_studio.helpers import Project, advice_in, class_of, mask_of, of_type, once, photo, region
from tests.support.scenes import HEIGHT, WIDTH, scene, write_coco
from tests.support.web import stand_in, wait_until

pytestmark = pytest.mark.slow
CONFIG = """<View>
  <BrushLabels name="mask" toName="photo"><Label value="Ball"/><Label value="Tile"/></BrushLabels>
  <Image name="photo" value="$picture" maxHeight="480px"/>
</View>"""
SIZE = {"original_width": WIDTH, "original_height": HEIGHT}


def painted(objects, **more):
    values = (formats.encode(mask, "brushlabels") | {"brushlabels": [label]} for label, mask in objects)
    return [region("brushlabels", "mask", value, id=f"m{n}", **SIZE, **more) for n, value in enumerate(values)]


def boxed(mask):
    box = Patch.of(mask).box.scaled(100 / WIDTH, 100 / HEIGHT)
    value = {"x": box.x0, "y": box.y0, "width": box.x1 - box.x0, "height": box.y1 - box.y0}
    return region("rectangle", "suffice_box", value, id=f"box{box.x0:.0f}-{box.y0:.0f}", **SIZE)


def regions_of(task):
    return [(class_of(result), mask_of(result)) for result in of_type(versions.planned(task)["result"], "brushlabels")]


class Scenes(Project):
    """A project of scenes, which knows what is in each task."""

    def __init__(self, site, numbers):
        scenes = [scene(site.photos, number) for number in numbers]
        super().__init__(site.client, create_project(site.client, "Scenes", [each.save() for each in scenes], CONFIG))
        self.team, self.scenes = site.team, {task["id"]: its for task, its in zip(self.tasks(), scenes, strict=True)}

    def connect(self, run, *flags):
        run("connect", self.address, "--kind", "instances", "--budget", "2h", "--yes", *flags)

    def predict(self, objects_of):
        for task, its in self.scenes.items():
            body = {"task": task, "model_version": "ours", "result": painted(objects_of(its), score=0.8)}
            self.client.call("POST", "/api/predictions/", body)

    def finish(self, count):
        for task, its in list(self.scenes.items())[:count]:
            self.team[0].submit(task, painted(its.objects), seconds=5 + 54 * len(its.objects))

    def open_tasks(self):
        return [task for task in self.tasks() if not task["is_labeled"] and task["id"] in self.scenes]


def test_the_teams_good_masks_are_scored_priced_and_advised_as_checks(site, run):
    project = Scenes(site, range(6))
    project.predict(lambda its: its.objects)
    project.connect(run)
    unscored = once(run, project)
    assert unscored["proposals"]["sources"][0]["f1"] is None and unscored["committed"] < 6 * 5 + 18 * 8

    for task in project.tasks()[:5]:
        kept = [result | {"origin": "prediction"} for result in versions.planned(task)["result"]]
        project.team[0].submit(task["id"], kept, seconds=11)
    status = once(run, project)
    ((source,), (last,)) = status["proposals"]["sources"], project.open_tasks()
    assert (source["source"], source["f1"], source["answers"], status["proposals"]["kept"]) == ("server", 1, 5, 14)
    assert advice_in(versions.planned(last)["result"]).startswith("Check the 4 proposed objects")
    assert len(regions_of(last)) == 4 and status["committed"] < 5 + 4 * 7
    assert [row["uses"] for row in status["tools"]] == [0, 0, 0, 14, 0] and status["tools"][3]["seconds"] != 2
    assert "Your model on the server finds 100% of the objects" in run("status", project.address).out


@pytest.mark.parametrize("flag, shown", [("--propose", 0), ("--no-propose", 4)])
def test_the_teams_poor_masks_are_hidden_unless_proposals_are_off(site, run, flag, shown):
    project = Scenes(site, range(6))
    project.predict(lambda its: [(label, mask[::-1, ::-1].T.copy().reshape(mask.shape)) for label, mask in its.objects])
    project.connect(run, flag)
    project.finish(5)
    (source,) = once(run, project)["proposals"]["sources"]
    assert source["seconds_saved"] < 0 and source["is_shown"] == bool(shown)
    (last,) = project.open_tasks()
    assert len(regions_of(last)) == shown and any(each["model_version"] == "ours" for each in last["predictions"])


def test_a_files_boxes_are_proposed_just_ahead_and_never_to_several_people(site, run, monkeypatch):
    monkeypatch.setattr("suffice_label_studio.project.AHEAD", 1)
    project = Scenes(site, range(5))
    project.connect(run, "--annotators", 2, "--detections", write_coco(project.scenes.values(), "boxes.json", True))
    once(run, project, "--audit-share", 0, "--strategy", "tools")
    ready = [task for task in project.tasks() if regions_of(task)]
    assert len(ready) == 2 and once(run, project)["writes"] == 0
    assert all(project.scenes[task["id"]].hits(regions_of(task)) == len(regions_of(task)) for task in ready)

    served = project.team[0].next_task(project)
    assert served["id"] in [task["id"] for task in ready]
    project.team[0].submit(served["id"], served["predictions"][0]["result"])
    assert once(run, project)["proposals"]["kept"] == len(project.scenes[served["id"]].objects)
    assert sum(bool(regions_of(task)) for task in project.open_tasks()) == 2

    names = [json.dumps(task["image"]) for task in json.loads(run("forecast", project.address, "--json").out)]
    Path("pins.csv").write_text("image,pin_annotators\n" + "".join(f"{name},2\n" for name in names))
    run("plan", project.address, "--overrides", "pins.csv", "--apply")
    once(run, project)
    assert len(project.open_tasks()) == 5 and not any(map(regions_of, project.open_tasks()))


def test_a_lost_file_of_detections_is_reported_and_work_goes_on(site, run):
    project = Scenes(site, range(2))
    assert "do not exist" in run("connect", project.address, "--detections", "gone.json", check=False).refusal
    project.connect(run, "--detections", write_coco(project.scenes.values(), "masks.json"))
    once(run, project)
    Path("masks.json").write_text("[]")
    assert "Give a whole COCO file" in once(run, project)["proposals"]["notes"][0]
    assert len(project.open_tasks()) == 2 and not any(map(regions_of, project.tasks()))


def test_a_project_from_an_earlier_release_learns_only_when_asked(site, run, monkeypatch):
    monkeypatch.delenv("SUFFICE_PROPOSE")
    project, workspace = Scenes(site, [0]), Workspace()
    project.connect(run)
    assert "Learning starts at 8 finished images" in once(run, project)["proposals"]["notes"][0]
    with workspace.store.editing(workspace.project(project.address).key, "settings") as stored:
        del stored["propose"]
    project.connect(run)
    assert "give `suffice run` --propose" in once(run, project)["proposals"]["notes"][0]
    assert "Learning starts" in once(run, project, "--propose")["proposals"]["notes"][0]


def test_while_it_learns_the_queue_favours_images_unlike_the_finished_ones(site, run):
    project = site.new_project(*["flower"] * 4, "coffee", "rocket", "rocket", config=CONFIG)
    run("connect", project.address, "--kind", "instances", "--budget", "1h", "--propose")
    site.team[0].submit(project.tasks()[0]["id"], [])
    once(run, project)
    for _ in range(2):  # the task that may be in hand keeps its place, and each answer lets the next move up
        site.team[0].submit(site.team[0].next_task(project)["id"], [])
        once(run, project)
    site.team[0].submit(site.team[0].next_task(project)["id"], [])
    left = [photo(task) for task in project.tasks() if not task["is_labeled"]]
    assert len(left) == 3 and "coffee" not in left and left.count("rocket") <= 1


def test_training_takes_the_drawn_box_for_a_mask_that_was_appended_unseen(site, run):
    project = Scenes(site, [0])
    project.connect(run)
    ((task, its),) = project.scenes.items()
    (_, ball), tile = its.objects
    project.team[0].submit(task, [boxed(ball), *painted([tile])])
    once(run, project)
    run("export", project.address, "-o", "set", "--with-images")
    Path("export.json").write_bytes(project.own_export())
    for data in project.address, "set/annotations.json", "export.json":
        (example,) = read_examples([data], kind="instances")
        found = {(each.label, each.is_box, each.patch.area) for each in example.read_objects(HEIGHT, WIDTH)}
        assert found == {(None, True, Patch.of(ball).mask.size), ("Tile", False, tile[1].sum())}
        assert [truth.mask.sum() for truth in example.load()[1].truths] == [tile[1].sum()]


@pytest.mark.parametrize("is_added_later", [False, True])
def test_the_teams_own_backend_goes_on_predicting(real_site, run, is_added_later):
    project = Scenes(real_site, [0])
    (its,) = project.scenes.values()
    replies = {"/predict": {"results": [{"model_version": "v1", "result": painted(its.objects)}]}}

    def answer(path):
        return 200, {}, json.dumps(replies.get(path, {"model_version": "v1"})).encode()

    with stand_in(answer) as (url, _):
        if is_added_later:
            project.connect(run)
        project.client.call("POST", "/api/ml/", {"project": project.id, "title": "Detector", "url": url})
        if is_added_later:
            assert "was added after Suffice" in once(run, project)["proposals"]["notes"][0]
        project.connect(run)
        once(run, project)
    (task,) = project.tasks()
    assert its.hits(regions_of(task)) == 2 and advice_in(versions.planned(task)["result"]).startswith("Check the 2")


@contextmanager
def running(project):
    """`suffice run`, on a thread."""
    workspace = Workspace()
    thread = threading.Thread(target=run_when_possible, args=[workspace, project.address])
    thread.start()
    try:
        yield workspace
    finally:
        workspace.stop()
        thread.join()


def test_after_some_answers_a_task_opens_with_proposals_to_check(real_site, run, browser, monkeypatch):
    monkeypatch.setattr(fitting, "FEWEST_STEPS", 40)
    monkeypatch.setattr(fitting, "MOST_STEPS", 40)
    project = Scenes(real_site, [*range(9), 11])
    project.connect(run, "--propose")
    project.finish(9)
    with running(project) as workspace:
        wait_until(lambda: any(versions.planned(task) and regions_of(task) for task in project.open_tasks()))
    (task,), key = project.open_tasks(), workspace.project(project.address).key
    its, proposed = project.scenes[task["id"]], regions_of(task)
    assert its.hits(proposed) == len(proposed) == 4

    # A restart learns nothing again, and a drawn box gets its class from the proposer.
    learned = workspace.proposer_file(key).stat().st_mtime_ns
    assert once(run, project)["writes"] == 0 and workspace.proposer_file(key).stat().st_mtime_ns == learned
    assert "Suffice's model finds" in run("status", project.address).out

    def class_for(mask):
        return class_of(*of_type(project.prompt(task["id"], [boxed(mask)])["result"], "brushlabels"))

    (_, ball), (_, tile), *_ = its.objects
    wait_until(lambda: class_for(tile) == "Tile")  # the first may not wait for the proposer to load
    assert class_for(ball) == "Ball"

    editor = Editor(browser, real_site.server, project.team[1], project).set_up()
    expect(editor.page.get_by_text("Check the 4 proposed objects").first).to_be_visible()
    editor.screenshot("proposals")
    rows = editor.page.locator(".lsf-tree__node")
    rows.filter(has_text="Ball").first.click()
    editor.press("2")
    editor.press("Escape")
    rows.filter(has_text="Tile").last.click()
    editor.press("Backspace")
    kept = sorted(["Tile", "Ball", "Tile"])
    last_tile = [mask for label, mask in proposed if label == "Tile"][-1]
    box = Patch.of(last_tile).box
    editor.drag((box.x0 - 3, box.y0 - 3), (box.x1 + 3, box.y1 + 3))
    editor.screenshot("proposals-checked")
    editor.submit()

    status = once(run, project)
    run("export", project.address, "-o", "coco.json")
    (example,) = [each for each in read_examples(["coco.json"]) if each.id == "scene11"]
    exported = [(each.label, each.patch.whole(HEIGHT, WIDTH)) for each in example.read_objects(HEIGHT, WIDTH)]
    assert sorted(label for label, _ in exported) == [*kept, "Tile"] and its.hits(exported) == 3
    assert status["proposals"]["kept"] == 3

    workspace.proposer_file(key).write_bytes(b"cut short")
    assert "is damaged" in once(run, project)["proposals"]["notes"][0]


def test_after_a_pilot_the_quote_counts_on_proposals_and_the_queue_keeps_to_the_budget(site, run, monkeypatch):
    monkeypatch.setattr(fitting, "FEWEST_STEPS", 40)
    monkeypatch.setattr(fitting, "MOST_STEPS", 40)
    project = Scenes(site, range(18))
    run("connect", project.address, "--kind", "instances", "--propose", "--yes")
    run("plan", project.address, "--target-iou", 0.5, "--pilot", 10, "--apply")
    for _ in range(10):
        task = project.team[0].next_task(project)["id"]
        objects = project.scenes[task].objects
        project.team[0].submit(
            task, [each | {"meta": {"tool": "box"}} for each in painted(objects)], 5 + 7 * len(objects)
        )

    quote = json.loads(run("plan", project.address, "--target-iou", 0.5, "--apply", "--json").out)
    low, high = quote["seconds_range"]
    assert quote["tools"]["check"] >= 7 and low < quote["budget_seconds"] < high
    status = json.loads(run("status", project.address, "--json").out)
    assert status["tasks"]["withheld"] and status["spent"] + status["committed"] <= quote["budget_seconds"]

    once(run, project)
    served = project.team[0].next_task(project)["predictions"][0]["result"]
    kept = of_type(served, "brushlabels")[1:]
    project.team[0].submit(project.team[0].next_task(project)["id"], [*of_type(served, "textarea"), *kept])
    assert {row["tool"]: row["uses"] for row in once(run, project)["tools"]}["check"] == len(kept) + 2
