"""Projects that offer fewer tools than are installed, tools from other packages, and notes in other words."""

import sys
from contextlib import contextmanager
from pathlib import Path

import cvat_sdk.auto_annotation as sdk
import pytest

from suffice import SufficeError
from suffice.domain.forecasts import Forecast
from suffice.domain.tasks import Assignment
from suffice.runtime.progress import silent
from suffice.tools import TOOLS
from suffice.workspace import Workspace
from suffice_cvat.functions import detector, nuclio
from tests.cvat.functions.test_functions import deployed
from tests.cvat.helpers import FLOWER_BOX, FLOWER_RING, LABELS, SKY, is_the_flower
from tests.cvat.writing.test_waves import planned

pytestmark = pytest.mark.slow

LASSO = """
from suffice.tools import ToolSpec

LASSO = ToolSpec(name="lasso", wording="a lasso", seconds=12, shape="contour", may_start=True, may_correct=True)
"""


@contextmanager
def lasso_installed():
    """Install a package that adds the tool "lasso" through its entry point."""
    metadata = Path("site/cvat_lasso-1.dist-info")
    metadata.mkdir(parents=True, exist_ok=True)
    (metadata / "METADATA").write_text("Name: cvat-lasso\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text("[suffice.tools]\nlasso = cvat_lasso:LASSO\n")
    Path("site/cvat_lasso.py").write_text(LASSO)
    try:
        with pytest.MonkeyPatch.context() as patch:
            patch.syspath_prepend(Path("site").resolve())
            vars(TOOLS).clear()  # so that the table is read again
            yield
    finally:
        vars(TOOLS).clear()
        sys.modules.pop("cvat_lasso", None)


def with_tag(values, input_type="select"):
    """Return labels among which is a tag like Suffice's, whose attribute `tool` has those values."""
    specs = [("tool", input_type, values), ("ambiguity", "number", ["0", "100", "1"]), ("note", "text", [""])]
    attributes = [
        {"name": name, "input_type": kind, "values": values, "mutable": False, "default_value": values[0]}
        for name, kind, values in specs
    ]
    return [*LABELS, {"name": "suffice", "type": "tag", "attributes": attributes}]


def tool_values(project):
    return next(spec.values for spec in project.labels()["suffice"].attributes if spec.name == "tool")


def opened(project):
    return Workspace().project(project.address)


def apply(project, tool, **changed_settings):
    """Ask for each image once with that tool, as a planner would. Return the number of writes."""
    target = opened(project)
    settings = Workspace().settings_for(target.key).updated(changed_settings)
    plan = [Assignment(task, Forecast(0.1, {}), rank, tool, 1, 0) for rank, task in enumerate(target.tasks(), start=1)]
    return target.apply(plan, settings, silent)


def test_a_project_that_is_not_connected_offers_every_tool(new_project):
    assert list(opened(new_project("flower")).tools()) == ["check", "box", "contour", "polygon"]


def test_a_project_keeps_working_when_a_tool_is_installed(connected):
    project = connected("flower")
    with lasso_installed():
        assert list(opened(project).tools()) == ["check", "box", "contour", "polygon"]
        opened(project).require_ours()
        assert opened(project).follow_classes() == 0
        apply(project, "box")
        assert [frame.advice["tool"] for frame in project.asked()] == ["box"]
        assert tool_values(project) == ["box", "contour", "polygon", "skip"]
        with pytest.raises(SufficeError, match=f"the tag lacks: lasso. `suffice connect {project.address}` adds them"):
            opened(project).checks(Workspace().settings)["labels"]()


def test_the_scheduler_runs_a_project_whose_tag_lacks_a_tool_and_does_not_add_it(cvat, connected, run):
    project = connected("flower")
    cvat.state.labels[project.labels()["suffice"].id]["attributes"][0]["values"].remove("contour")
    run("run", project.address, "--budget", "7s", "--once")
    assert [frame.advice["tool"] for frame in project.asked()] == ["box"]
    assert tool_values(project) == ["box", "polygon", "skip"]


def test_connecting_again_adds_the_missing_tools(new_project, run):
    project = new_project("flower")
    before = project.labels()
    run("connect", project.address)
    with lasso_installed():
        assert "the tools that it lacks: lasso." in run("connect", project.address, "--dry-run").out
        assert "lasso" not in tool_values(project)
        run("connect", project.address)
        assert tool_values(project) == ["box", "contour", "polygon", "skip", "lasso"]
        assert list(opened(project).tools()) == ["check", "box", "lasso", "contour", "polygon"]
        assert "has all that Suffice needs" in run("connect", project.address).out
    assert list(opened(project).tools()) == ["check", "box", "contour", "polygon"]
    run("disconnect", project.address)
    assert project.labels() == before


def test_disconnecting_takes_the_added_tools_out_of_a_tag_that_was_there(new_project, run):
    project = new_project("flower", labels=with_tag(["box", "polygon", "skip"]))
    before = project.labels()
    assert list(opened(project).tools()) == ["check", "box", "polygon"]
    run("connect", project.address)
    assert tool_values(project) == ["box", "polygon", "skip", "contour"]
    assert "the tools that Suffice had added: contour." in run("disconnect", project.address).out
    assert project.labels() == before


def test_an_added_tool_stays_while_a_tag_in_the_teams_job_names_it(new_project, run):
    project = new_project("flower", labels=with_tag(["box", "polygon", "skip"]))
    run("connect", project.address)
    label, (job,) = project.labels()["suffice"], project.jobs(project.source)
    attributes = [{"spec_id": spec.id, "value": "contour"} for spec in label.attributes if spec.name == "tool"]
    job.save("create", tags=[{"frame": 0, "label_id": label.id, "attributes": attributes}])
    assert "Kept Suffice's label" in run("disconnect", project.address).out
    assert "contour" in tool_values(project)
    job.save("delete", tags=job.frames()[0].tags)
    run("disconnect", project.address)
    assert tool_values(project) == ["box", "polygon", "skip"]


@pytest.mark.parametrize(
    ("values", "input_type"),
    [(["hammer", "saw"], "select"), (["hammer", "skip"], "select"), (["box", "crate"], "select"), (["box"], "text")],
)
def test_the_teams_own_attribute_called_tool_is_refused(new_project, run, values, input_type):
    project = new_project(labels=with_tag(values, input_type))
    before = project.labels()
    assert "'suffice' has an attribute 'tool' of its own" in run("connect", project.address, check=False).refusal
    assert project.labels() == before


def test_a_plan_with_a_tool_that_the_tag_lacks_is_refused_before_any_write(connected):
    project = connected("flower")
    with lasso_installed(), pytest.raises(SufficeError, match=r"'lasso', which the project's tag lacks\. Run `suffice"):
        apply(project, "lasso")
    assert not project.waves()


def test_a_tool_from_outside_is_advised_in_words_and_credited_with_its_shape(connected):
    with lasso_installed():
        project = connected("flower")
        apply(project, "lasso")
        (frame,) = project.asked()
        assert frame.advice["tool"] == "lasso"
        assert frame.advice["note"].startswith("Use a lasso (a quick polygon, with rough ticked) for")

        frame.draw("polygon", FLOWER_RING, rough=True)
        frame.job.complete()
        target = opened(project)
        assert target.append_masks(*target.tasks(), Workspace().settings_for(target.key)) == 1
        assert is_the_flower(*frame.again().masks())
        assert [answer.tools for answer in opened(project).tasks()[0].answers] == [("lasso",)]
        (before,) = opened(project).tasks()[0].answers
    (uninstalled,) = opened(project).tasks()[0].answers
    assert uninstalled.confidences == before.confidences


def test_the_scheduler_prices_a_tool_from_outside_and_asks_for_it_in_a_follow_up(connected, run):
    with lasso_installed():
        project = connected("rocket")
        run("plan", project.address, "--budget", "15s", "--tool", "lasso", "-o", "plan.csv")
        assert float(planned()["rocket"]["seconds"]) == 12

        run("run", project.address, "--budget", "7s", "--once")
        (first,) = project.asked()
        first.use("box", SKY)
        first.job.complete(seconds=7)
        run("run", project.address, "--budget", "22s", "--once")  # which leaves too little for any other tool
        (second,) = project.asked()
        assert second.advice["tool"] == "lasso"
        assert "with a lasso (a quick polygon, with rough ticked)" in second.advice["note"]


def test_another_shape_than_the_advised_one_counts_as_its_own_tool(connected):
    with lasso_installed():
        project = connected("flower")
        apply(project, "lasso")
        (frame,) = project.asked()
        frame.use("box", FLOWER_BOX)
        frame.job.complete()
        assert opened(project).tasks()[0].answers[0].tools == ("box",)


def test_a_note_in_the_releases_words_is_left_until_it_would_say_something_else(cvat, connected):
    project = connected("flower")
    apply(project, "box")
    (frame,) = project.asked()
    (tag,) = cvat.state.drawn[frame.job.id]["tags"].values()
    (note,) = [attribute for attribute in tag["attributes"] if attribute["value"] == frame.advice["note"]]
    note["value"] = "Use a box."
    Workspace().store.save_document(f"{opened(project).key}/waves", "queue", {"last_wave": 1, "links": {}})

    assert [apply(project, "box"), apply(project, "box")] == [0, 0]
    assert frame.again().advice["note"] == "Use a box."
    assert [apply(project, "box", kind="instances"), apply(project, "box", kind="instances")] == [2, 0]
    assert "for each object" in frame.again().advice["note"]


def test_the_sdks_detector_advises_only_the_projects_tools(cvat, new_project):
    project = new_project("flower", labels=with_tag(["polygon", "magnet", "skip"]))
    cvat.client.config.cache_dir = Path("cache")
    with pytest.raises(sdk.BadFunctionError, match="has values"):
        sdk.annotate_task(cvat.client, project.source.id, detector.create(engine="grabcut"))
    sdk.annotate_task(cvat.client, project.source.id, detector.create(engine="grabcut", project=project.id))
    assert project.jobs(project.source)[0].frames()[0].advice["tool"] == "polygon"


@pytest.mark.parametrize("tool", ["box", "contour", "polygon"])
def test_the_nuclio_detector_advises_only_the_listed_tools(photos, monkeypatch, tool):
    monkeypatch.setenv("SUFFICE_CVAT_TOOLS", tool)
    (tag,) = deployed("detector")(photos["flower"].read_bytes())
    assert {"name": "tool", "value": tool} in tag["attributes"]


def test_the_nuclio_detector_refuses_a_tool_that_is_not_installed(monkeypatch):
    monkeypatch.setenv("SUFFICE_CVAT_TOOLS", "box, lasso")
    with pytest.raises(SufficeError, match="SUFFICE_CVAT_TOOLS has 'lasso'"):
        nuclio.detector()
