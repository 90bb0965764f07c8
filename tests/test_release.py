"""The two promises: what was written against the release keeps working, and what it stored still opens."""

import importlib
import inspect
import json
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import typer.main

import suffice
from suffice.cli import app
from suffice.settings import Settings
from suffice.web.app import create_app
from suffice.workspace import Workspace
from suffice_cvat.format.frames import Frame
from suffice_cvat.format.notes import Note
from tests import released
from tests.export.test_export import objects
from tests.label_studio.helpers import Annotator, class_of, click, in_memory, masks_in, region
from tests.label_studio.memory import MemoryStudio
from tests.support.detections import tasks_in, write_coco
from tests.support.web import caller

PROJECT = "label-studio:1"


def commands(command, name=""):
    """Yield each command's name with its arguments, and its flags with whether they are required."""
    arguments = [each.required for each in command.params if each.param_type_name == "argument"]
    flags = {flag: each.required for each in command.params if each.param_type_name == "option" for flag in each.opts}
    yield name, {"arguments": arguments, "flags": flags}
    for word, child in getattr(command, "commands", {}).items():
        yield from commands(child, f"{name} {word}".strip())


def test_every_command_takes_what_it_took_and_requires_nothing_more():
    found = dict(commands(typer.main.get_command(app)))
    for name, then in released.surface()["commands"].items():
        now = found[name]
        assert then["flags"].keys() <= now["flags"].keys(), name
        assert all(then["flags"].get(flag) for flag, is_required in now["flags"].items() if is_required), name
        assert len(now["arguments"]) >= len(then["arguments"]), name
        assert sum(now["arguments"]) <= sum(then["arguments"]), name


def test_every_setting_is_still_read_with_its_default():
    then = released.surface()["settings"]
    assert Settings().model_dump(mode="json", include=set(then)) | {"home": None} == then


def test_every_route_is_still_served():
    rules = create_app(Workspace()).url_map.iter_rules()
    assert set(released.surface()["routes"]) <= {f"{method} {rule.rule}" for rule in rules for method in rule.methods}


def test_every_public_name_takes_its_parameters_in_the_same_order():
    for name, then in released.surface()["python"].items():
        module, attribute = name.split(":")
        found = getattr(importlib.import_module(module), attribute)
        assert then is None or list(inspect.signature(found).parameters)[: len(then)] == then, name
    engine = inspect.signature(suffice.load_engine().segment)
    assert list(engine.parameters)[:3] == ["image", "prompt", "clicks"]


@pytest.fixture
def home(monkeypatch, tmp_path):
    monkeypatch.setenv("SUFFICE_HOME", str(tmp_path))
    with closing(sqlite3.connect(tmp_path / "store.sqlite3")) as database:
        database.executescript((released.FOLDER / "store.sql").read_text())


@pytest.fixture
def studio(home):
    """The server as the release left it."""
    server, state, tasks = MemoryStudio(), *map(released.read, ["label-studio-server.json", "label-studio-export.json"])
    for kind in "projects", "ml", "webhooks", "predictions":
        server.load(kind, state[kind])
    answered = {task["id"]: task for task in tasks}  # the export leaves the others out
    server.load("annotations", [each for task in tasks for each in task["annotations"]])
    server.load("tasks", [answered.get(task["id"], {}) | task for task in state["tasks"]], project=1)
    server.users += ["first@example.com", "second@example.com"]
    with in_memory(server):
        yield server


def exported(path):
    return sorted(
        ([each[key] for key in ("file", "name", "tool", "support")], each["mask"].tolist()) for each in objects(path)
    )


def test_the_stored_status_opens(home, run):
    (status,) = json.loads(run("status", "--json").out)
    assert (status["title"], status["spent"], len(status["escalations"])) == ("Photos", 199, 3)
    assert "Sky from a box had confidence" in caller().get("/status").text


def test_the_servers_export_gives_the_same_data_set(home, run):
    run("export", released.FOLDER / "label-studio-export.json", "-o", "coco.json", "--kind", "instances")
    assert exported("coco.json") == exported(released.FOLDER / "coco.json")
    assert sorted(each["confidence"] or 0 for each in objects()) == [0, 0, 0, 0.555, 0.623]  # by their fingerprints


def test_the_scheduler_carries_on(studio, run):
    status = json.loads(run("run", PROJECT, "--once", "--json").out)
    assert (status["budget"], status["spent"], status["committed"]) == (600, 199, pytest.approx(251.6, abs=1))
    review, *earlier = status["escalations"]  # which is new: its author has missed an object elsewhere
    assert review["review"] and [each["state"] for each in earlier] == ["waiting", "waiting", "done"]
    assert len(studio.rows("tasks")) == 9
    run("export", PROJECT, "-o", "coco.json")
    assert exported("coco.json") == exported(released.FOLDER / "coco.json")


def test_a_waiting_follow_up_can_still_be_answered(studio, run):
    corners = {"points": [[5, 5], [25, 5], [25, 25], [5, 25]], "polygonlabels": ["Cup"]}
    polygon = region("polygonlabels", "suffice_polygon", corners, original_width=96, original_height=64)
    (shown,) = studio.shown(studio.tables["tasks"][7])
    Annotator(studio, "second@example.com").submit(7, [*shown["result"], polygon], 50)
    run("export", PROJECT, "-o", "coco.json")
    assert [(each["name"], each["tool"]) for each in objects() if each["file"] == "task-2.jpg"] == [("Cup", "polygon")]


def test_a_click_still_finds_the_prompt_and_the_earlier_clicks_of_a_mask(studio):
    task, (project,) = studio.tables["tasks"][3], studio.rows("projects")
    (mask,) = studio.tables["annotations"][3]["result"]
    tasks, context = [{"data": task["data"], "drafts": [{"result": [mask]}]}], {"result": [click(40, 20)]}
    body = {"label_config": project["label_config"], "tasks": tasks, "params": {"context": context}}
    (corrected,) = masks_in(caller().post("/predict", json=body).json["results"][0]["result"])
    assert (corrected["id"], class_of(corrected)) == (mask["id"], "Cup")
    assert [each["id"] for each in corrected["meta"]["made"]["drawn"]["marks"]] == ["p48-36", "p40-20"]


def test_disconnecting_puts_back_what_the_release_found(studio, run):
    run("disconnect", PROJECT)
    (project,), before = studio.rows("projects"), released.read("label-studio-server.json")["before"]
    assert project | {"label_config": ""} == before | {"label_config": ""}
    assert [task["overlap"] for task in studio.rows("tasks")] == [2, 2, 2, 2, 2, 1]
    assert studio.rows("ml") == studio.rows("webhooks") == studio.rows("predictions") == []


def test_cvats_notes_and_file_names_keep_their_meaning():
    stored = released.read("cvat.json")
    texts = [each["values"]["suffice"] for each in (stored["answer"][1], *stored["follow_up"])]
    made, copy = map(Note.parse, texts)
    assert (made.tool, made.confidence, made.prompt, made.check) == ("box", 0.555, 24, "44edede6")
    assert (copy.doubtful, copy.copy_of) == ("yes", "26")
    assert [str(made), str(copy)] == texts
    frame = Frame.of(9, 0, stored["file"], (427, 640), 0, False)
    assert (frame.wave, frame.image, frame.corrects, frame.name) == (2, "6-0", "job22-0", "rocket.jpg")


@pytest.mark.parametrize("engine", ["grabcut", pytest.param("sam2", marks=pytest.mark.slow)])
def test_the_released_models_load_and_forecast_the_ambiguity_that_they_did(studio, run, monkeypatch, photos, engine):
    """The tools' chances may differ, since they are read from the masks of today's engines."""
    with closing(sqlite3.connect("store.sqlite3")) as database:
        stored = [json.loads(row[-1])["ambiguity"] for row in database.execute("SELECT * FROM outlooks")]
    monkeypatch.setenv("SUFFICE_MODELS", str(released.FOLDER / "models"))
    monkeypatch.setenv("SUFFICE_PRECISION", "float32")
    fresh = json.loads(run("forecast", PROJECT, "--engine", engine, "--json").out)
    assert all(any(each["ambiguity"] == pytest.approx(then, abs=0.01) for each in fresh) for then in stored)
    found = suffice.load_engine(engine).segment(suffice.load_image(photos["flower"]), suffice.Box(160, 75, 455, 380))
    assert 0.8 < found.confidence < 1  # by the released confidence.json


def test_every_table_still_has_its_columns(studio, run, photos):
    run("forecast", PROJECT, "-o", "forecasts.csv")
    run("plan", "forecasts.csv", "--budget", "1h", "-o", "plan.csv")
    run("export", PROJECT, "--format", "png", "-o", ".", "--report", "agreement.csv")
    run("prelabel", write_coco(photos), "-o", "tasks.json")
    found = {path.name: re.split("[,\n]", path.read_text()) for path in Path().glob("*.csv")}
    found["Data Manager"] = list(tasks_in()[0]["data"])
    for name, columns in released.surface()["columns"].items():
        assert found[name][: len(columns)] == columns, name
