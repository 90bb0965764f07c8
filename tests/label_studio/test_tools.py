"""Projects that lack some tools or models, and a tool that a package adds to the table."""

import re
from dataclasses import replace

import pytest

from suffice import SufficeError
from suffice.domain.forecasts import Forecast
from suffice.domain.tasks import Assignment, Doubt, FollowUp
from suffice.runtime.progress import silent
from suffice.settings import Settings
from suffice.tools import TOOLS
from suffice.workspace import Workspace
from suffice_label_studio.annotations.links import Link
from suffice_label_studio.labeling import tags
from suffice_label_studio.labeling.config import LabelingConfig
from suffice_label_studio.queue.writer import QueueEntry
from suffice_label_studio.results import advice, versions
from suffice_label_studio.results.advice import AdviceArea
from tests.contract import SKY
from tests.label_studio.backend.test_backend import BOX, predict
from tests.label_studio.helpers import (
    TEAM_CONFIG,
    TWO_CLASSES,
    advice_in,
    data_url,
    drawn,
    is_the_flower,
    masks_in,
    once,
)
from tests.support.tools import LASSO, install_tool
from tests.support.web import caller

CONNECTED = tags.add(TWO_CLASSES)[0]


@pytest.fixture
def lasso(monkeypatch):
    install_tool(monkeypatch, LASSO)


def without(config, *parts):
    for part in parts:
        config, found = re.subn(rf'<(\w+) name="suffice_{part}"([^>]*/>|.*?</\1>)', "", config)
        assert found
    return config


def with_tag(config, tag):
    return config.replace("<View>", f"<View>{tag}", 1)


def team_boxes(label):
    return f'<RectangleLabels name="found" toName="photo"><Label value="{label}"/></RectangleLabels>'


@pytest.mark.parametrize(
    ("config", "tools"),
    [
        (CONNECTED, "box contour polygon"),
        (tags.add(TEAM_CONFIG)[0], "box contour polygon"),
        (without(CONNECTED, "rough"), "box polygon"),
        (without(CONNECTED, "box", "polygon"), "contour"),
        (with_tag(without(CONNECTED, "box"), team_boxes("Sky")), "box contour polygon"),
        (with_tag(without(CONNECTED, "box"), team_boxes("Logo")), "contour polygon"),
        (tags.add(with_tag(TWO_CLASSES, '<Polygon name="rough" toName="photo" smart="true"/>'))[0], "box contour"),
        (tags.remove(CONNECTED, TWO_CLASSES, hide=["suffice_polygon", "suffice_rough"]), ""),
    ],
    ids=["ours", "own polygons", "no contour", "only one", "own boxes", "boxes of no mask", "smart polygons", "hidden"],
)
def test_a_config_offers_the_tools_whose_shape_it_can_take(config, tools):
    assert LabelingConfig.parse(config).tools == ("check", *["clicks"] * bool(tools), *tools.split())


def test_clicks_are_not_offered_where_the_editor_keeps_them():
    assert "clicks" not in LabelingConfig.parse(CONNECTED.replace("BrushLabels", "BitmaskLabels")).tools


def test_a_project_offers_every_tool_until_it_is_connected_and_then_those_of_its_config(site, run):
    project = site.new_project("rocket", config=TWO_CLASSES)
    opened = Workspace().project(project.address)
    assert opened.tools() == TOOLS.names
    run("connect", project.address)
    project.update(label_config=without(project.read()["label_config"], "rough"))
    assert opened.tools() == ("check", "clicks", "box", "polygon")
    project.update(label_config=without(project.read()["label_config"], "box", "polygon"))
    with pytest.raises(SufficeError, match="suffice connect"):
        opened.tools()


def test_a_task_without_a_plan_is_advised_a_tool_that_the_config_has():
    area = AdviceArea(LabelingConfig.parse(without(CONNECTED, "rough")), Settings())
    assert area.likely_tool(Forecast(0, {"box": 0.1, "contour": 0.9})) == "polygon"


def test_an_added_tool_is_advised_priced_and_asked_for_in_a_follow_up(site, run, lasso):
    project = site.new_project("rocket", config=TWO_CLASSES)
    run("connect", project.address)
    workspace = Workspace()
    opened = workspace.project(project.address)
    settings = workspace.settings_for(opened.key)
    assert "lasso" in opened.tools()
    assignment = Assignment(opened.tasks()[0], Forecast(0.1, {}), rank=1, tool="lasso", annotators=1, seconds=12)
    opened.apply([assignment], settings, silent)
    (task,) = project.tasks()
    shown = versions.planned(task)["result"]
    assert advice_in(shown).startswith("Use the lasso for the main object.")

    answer = site.team[0].submit(task["id"], [*shown, *drawn(task, "contour", SKY, "Sky")], 12)
    (answered,) = opened.tasks()
    assert answered.answers[0].tools == ("lasso",)

    opened.append_masks(answered, settings)
    (mask,) = masks_in(project.tasks()[0]["annotations"][0]["result"])
    follow_up = FollowUp(str(answer), (Doubt(mask["id"], "Sky", 0.3, "box", "lasso"),))
    opened.apply([replace(assignment, task=opened.tasks()[0], follow_up=follow_up)], settings, silent)
    shown = versions.planned(project.tasks()[1])["result"]
    assert "with the lasso. Leave what is right." in advice_in(shown)
    assert masks_in(shown)[0]["meta"]["text"] == ["Doubtful. Redraw it with the lasso"]


def test_a_project_carries_on_after_its_pinned_tool_is_uninstalled(site, run, monkeypatch):
    project = site.new_project("rocket", "flower", config=TWO_CLASSES)
    run("connect", project.address)
    with monkeypatch.context() as patch:
        install_tool(patch, LASSO)
        run("plan", project.address, "--budget", "1m", "--tool", "lasso", "--apply")
        assert once(run, project, "--budget", "1m")["committed"] == 2 * LASSO.seconds
    assert project.read()["title"] in run("status").out
    assert 0 < once(run, project)["committed"] <= 60
    shown = [advice.advised_tool(versions.planned(task)) for task in project.tasks() if not task["is_labeled"]]
    assert shown and set(shown) <= set(TOOLS.names)


def test_a_follow_up_stays_one_after_its_tool_is_uninstalled():
    doubt = {"region": "a", "label": None, "confidence": 0.3, "drawn_with": "box", "tool": "lasso"}
    link = Link.of({"meta": {"suffice_follow_up": {"task": 1, "annotation": "2", "doubts": [doubt], "given": ["a"]}}})
    assert link.doubts == (Doubt("a", None, 0.3, "box", "polygon"),)


@pytest.mark.parametrize(
    ("stored", "new", "is_quicker"),
    [("polygon", "contour", True), ("box", "contour", True), ("contour", "box", False), ("lasso", "box", False)],
)
def test_a_tool_is_quicker_by_the_projects_prices_and_an_unknown_one_is_not_waited_for(stored, new, is_quicker):
    def advising(tool):
        return {"result": AdviceArea(LabelingConfig.parse(CONNECTED), Settings()).message("", tool=tool)}

    entry = QueueEntry({}, [advising(stored)], advising(new), None)
    assert entry.has_quicker_tool({"box": 30, "contour": 20, "polygon": 54}) == is_quicker


def test_a_tasks_answers_can_be_read_without_listing_the_tasks_first(site, run):
    project = site.new_project("rocket", config=TWO_CLASSES)
    run("connect", project.address)
    (task,) = project.tasks()
    site.team[0].submit(task["id"], drawn(task, "box", SKY))
    (answered,) = Workspace().project(project.address).tasks()
    assert Workspace().project(project.address).annotated(answered).id == answered.id


def test_masks_are_made_while_the_forecast_models_cannot_be_read(photos, tmp_path):
    app = caller(Workspace(Settings(home=tmp_path, models=tmp_path / "gone")))
    task = {"id": 1, "data": {"picture": data_url(photos["flower"])}}
    (reply,) = predict(app, task, prompt=[BOX])["results"]
    assert is_the_flower(reply["result"][0])
    assert versions.is_ours(reply["model_version"])


def test_the_annotator_is_told_that_the_projects_engine_is_not_installed(photos, tmp_path):
    workspace = Workspace(Settings(home=tmp_path))
    workspace.store.save_document("label-studio:1.1", "settings", {"engine": "scissors"})
    task = {"id": 1, "data": {"picture": data_url(photos["flower"])}}
    (reply,) = predict(caller(workspace), task, prompt=[BOX])["results"]
    assert re.match("No mask.*'scissors'", advice_in(reply["result"]))
