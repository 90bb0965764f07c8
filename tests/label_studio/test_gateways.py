"""Large writes behind a gateway that cuts requests off or finds them too large, and what a new process reads."""

import json
from collections import Counter

import pytest

from suffice.workspace import Workspace
from suffice_label_studio.api import bulk, mirror
from suffice_label_studio.api import client as client_module
from suffice_label_studio.api.client import Client
from suffice_label_studio.api.remote import RemoteProject
from suffice_label_studio.demo import studio
from suffice_label_studio.queue import writer
from tests.label_studio.helpers import Annotator, Site, in_memory, polygon
from tests.label_studio.memory import MemoryStudio, Refusal

TASKS = 12


@pytest.fixture
def behind(photos, monkeypatch, tmp_path):
    """A server of its own, on which twelve tasks are many."""
    monkeypatch.setenv("SUFFICE_HOME", str(tmp_path))
    for module, name, value in [
        (bulk, "BATCH_PREDICTIONS", 4),
        (bulk, "BATCH_CLEARED", 4),
        (bulk, "MOST_DELETED", 4),
        (bulk, "PATIENCE", 0),
        (writer, "MOST_SINGLE_WRITES", 2),
    ]:
        monkeypatch.setattr(module, name, value)
    with in_memory(server := MemoryStudio()):
        yield Site(server, [Annotator(server, email) for email in studio.ANNOTATORS], photos)


@pytest.fixture
def project(behind, run):
    project = behind.new_project(*["coins"] * TASKS)
    run("connect", project.address)
    return project


def stored(project):
    return Counter(each["model_version"] for task in project.tasks() for each in task["predictions"])


def apply(run, project, *flags, check=True):
    return run("plan", project.address, "--budget", "1h", "--apply", *flags, check=check)


@pytest.mark.parametrize(("status", "is_stored"), [(413, False), (504, False), (504, True), (502, False)])
def test_an_import_that_is_too_much_for_the_gateway_still_gives_one_whole_version(
    behind, project, run, status, is_stored
):
    def gateway(request, forward):
        if "import/predictions" in request.url and len(json.loads(request.body)) > 2:
            is_stored and forward()
            raise Refusal(status)
        return forward()

    behind.server.gateway = gateway
    apply(run, project)
    assert stored(project) == {"suffice-queue-1": TASKS} and project.read()["model_version"] == "suffice-queue-1"


def test_an_interrupted_version_is_not_shown_and_is_completed_without_another(behind, project, run):
    apply(run, project, "--tool", "box")
    imports = []

    def gateway(request, forward):
        if "import/predictions" in request.url:
            imports.append(len(json.loads(request.body)))
            if len(imports) % 2 == 0:
                raise Refusal(500)
        return forward()

    behind.server.gateway = gateway
    while apply(run, project, "--tool", "polygon", check=False).failed:
        assert project.read()["model_version"] == "suffice-queue-1" and len(imports) < 6
    assert stored(project) == {"suffice-queue-1": TASKS, "suffice-queue-2": TASKS}
    assert project.read()["model_version"] == "suffice-queue-2"


def test_many_new_tasks_join_the_version_that_is_shown(project, run):
    apply(run, project)
    project.add(*[project.tasks()[0]["data"]] * 5)
    apply(run, project)
    assert stored(project) == {"suffice-queue-1": TASKS + 5}


def test_a_single_item_that_is_too_large_names_the_gateways_limit(behind, project, run):
    def gateway(request, forward):
        if "import/predictions" in request.url:
            raise Refusal(413)
        return forward()

    behind.server.gateway = gateway
    assert "client_max_body_size" in apply(run, project, check=False).refusal


@pytest.mark.parametrize("cuts_off", [False, True])
def test_large_versions_are_deleted_in_small_requests_and_the_teams_predictions_stay(behind, project, run, cuts_off):
    theirs = {"task": project.tasks()[0]["id"], "model_version": "theirs", "result": [polygon()]}
    behind.client.call("POST", "/api/predictions/", theirs)
    apply(run, project, "--tool", "box")
    apply(run, project, "--tool", "polygon")

    def gateway(request, forward):
        before = len(behind.server.tables["predictions"])
        if cuts_off and "model-versions" in request.url:
            raise Refusal(504)
        reply = forward()
        assert before - len(behind.server.tables["predictions"]) <= 4
        return reply

    behind.server.gateway = gateway
    Workspace().project(project.address).tidy()
    assert stored(project) == {"suffice-queue-2": TASKS, "theirs": 1}
    run("disconnect", project.address)
    assert stored(project) == {"theirs": 1}


def test_a_page_that_takes_too_long_is_read_in_smaller_ones(behind, project, monkeypatch):
    monkeypatch.setattr(client_module, "PAGE_SIZE", 8)
    monkeypatch.setattr(client_module, "SMALLEST_PAGE", 2)

    def gateway(request, forward):
        if "page=2&page_size=8" in request.url:
            raise Refusal(504)
        return forward()

    expected, behind.server.gateway = project.tasks(), gateway
    assert project.tasks() == expected


def test_a_new_process_reads_only_what_has_changed_and_misses_nothing(site, monkeypatch):
    for name, value in {"MARGIN": 0, "WORTH_SAVING": 1, "SHORT_RANGE": 2}.items():
        monkeypatch.setattr(mirror, name, value)
    project = site.new_project("coins")
    project.add(*[project.tasks()[0]["data"]] * 15)
    numbers, read, each_task = [task["id"] for task in project.tasks()], [], Client.each_task

    def counted(*arguments, **named):
        for task in each_task(*arguments, **named):
            read.append(task["id"])
            yield task

    def outline(tasks):
        return [(task["id"], len(task["annotations"]), [each["id"] for each in task["predictions"]]) for task in tasks]

    def read_by_a_new_process():
        expected = outline(project.tasks())
        read.clear()
        assert outline(RemoteProject(site.client, Workspace().store, project.id).tasks()) == expected
        return len(read)

    monkeypatch.setattr(Client, "each_task", counted)
    first, _, third = (read_by_a_new_process() for _ in range(3))  # the second waits for late writes
    assert (first, third) == (16, 0)
    site.team[0].submit(numbers[3], [polygon()])
    assert read_by_a_new_process() == 1 and read_by_a_new_process() <= 1
    site.client.call("DELETE", f"/api/tasks/{numbers[5]}/")
    assert read_by_a_new_process() <= 2
    prediction = {"task": numbers[12], "model_version": "theirs", "result": [polygon()]}
    site.client.call("POST", f"{project.path}/import/predictions", [prediction])
    assert read_by_a_new_process() <= 2

    for file in (Workspace().settings.home / "tasks").iterdir():
        file.write_bytes(file.read_bytes()[:-20])
    assert read_by_a_new_process() == 15
