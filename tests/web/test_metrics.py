"""/metrics, as Prometheus' own parser reads it."""

import pytest
from prometheus_client.parser import text_string_to_metric_families

from suffice.runtime.progress import silent
from suffice.scheduler import loop
from suffice.workspace import Workspace
from tests.label_studio.helpers import FLOWER_BOX, TWO_CLASSES, Site, data_url, in_memory, polygon, region
from tests.label_studio.memory import MemoryStudio
from tests.support.web import caller


def figures(web):
    """Return each sample's value, by its name and the values of its other labels."""
    reply = web.get("/metrics")
    assert reply.content_type.startswith("text/plain; version=0.0.4")
    samples = [sample for family in text_string_to_metric_families(reply.text) for sample in family.samples]
    return {
        " ".join([sample.name, *(value for name, value in sample.labels.items() if name != "project")]): sample.value
        for sample in samples
    }


def test_prompts_and_their_failures_are_counted(photos):
    web, box = caller(), region("rectangle", "suffice_box", FLOWER_BOX)
    for picture in data_url(photos["flower"]), "data:image/png;base64,AAAA":
        tasks = [{"id": len(picture), "data": {"picture": picture}}]
        web.post(
            "/predict", json={"label_config": TWO_CLASSES, "tasks": tasks, "params": {"context": {"result": [box]}}}
        )
    web.post("/predict", json={})
    found = figures(web)
    assert found["suffice_prompt_seconds_count"] == 2 and found["suffice_prompt_seconds_sum"] > 0
    assert [found[f"suffice_errors_total {what}"] for what in ("prompt", "request", "round")] == [1, 1, 0]


def test_rounds_and_spending_are_reported(photos, run, monkeypatch, tmp_path):
    monkeypatch.setenv("SUFFICE_HOME", str(tmp_path))
    with in_memory(server := MemoryStudio()):
        project = Site(server, [], photos).new_project("flower", "coins", title='The "best"\nphotos')
        run("connect", project.address, "--budget", "60s")
        answer = {"result": [polygon()], "lead_time": 50}
        project.client.call("POST", f"/api/tasks/{project.tasks()[0]['id']}/annotations/", answer)
        workspace = Workspace()
        scheduler = loop.start(workspace, workspace.project(project.address), {}, silent)

        def between_rounds(_seconds):
            workspace.is_stopping, server.is_down = server.is_down, True

        monkeypatch.setattr(workspace.wake_event(scheduler.project.key), "wait", between_rounds)
        loop.keep_running(scheduler, workspace)
    found = {name.replace(' The "best"\nphotos', ""): value for name, value in figures(caller(workspace)).items()}
    assert (found["suffice_round_seconds_count"], found["suffice_errors_total round"]) == (2, 1)
    assert [found[f"suffice_{name}_seconds"] for name in ("budget", "spent", "committed")] == pytest.approx(
        [60, 50, 7], abs=0.5
    )
    assert found["suffice_tasks queued"] == 1
