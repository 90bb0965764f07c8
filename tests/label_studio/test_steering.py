"""Running a project from its page and from the commands: budget, pause, reviews and exports."""

import io
import json
import re
import threading
import zipfile
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pytest
from playwright.sync_api import expect
from werkzeug.serving import make_server

from suffice.domain.budget import parse_budget
from suffice.scheduler.loop import run_when_possible
from suffice.scheduler.overview import Overview
from suffice.store import spending
from suffice.web.app import create_app
from suffice.workspace import Workspace
from suffice_label_studio.annotations.links import Link
from tests.label_studio.helpers import once, region
from tests.support import scenes
from tests.support.pages import require_usable, rows_of
from tests.support.web import LOGIN, caller, wait_until

pytestmark = pytest.mark.slow
TITLE = "<i>Balls</i> & {{ tiles }}"


def overview_of(project):
    workspace = Workspace()
    key = workspace.project(project.address).key
    return next((overview for overview in Overview.stored(workspace) if overview.key == key), None)


def box_around_nothing():
    size = {"original_width": scenes.WIDTH, "original_height": scenes.HEIGHT}
    return [region("rectangle", "suffice_box", {"x": 25, "y": 42, "width": 45, "height": 12}, id="box", **size)]


@contextmanager
def scheduled(project, monkeypatch):
    """Yield the address of the project's page, on a backend in this process that runs its scheduler."""
    monkeypatch.setenv("SUFFICE_POLL_SECONDS", "0.5")
    workspace = Workspace()
    server = make_server("127.0.0.1", 0, create_app(workspace), threaded=True)
    scheduler = threading.Thread(target=run_when_possible, args=[workspace, project.address])
    for thread in scheduler, threading.Thread(target=server.serve_forever):
        thread.start()
    try:
        wait_until(lambda: (overview := overview_of(project)) and overview.is_running)
        yield f"http://127.0.0.1:{server.port}/status/{overview_of(project).page}"
    finally:
        workspace.stop()
        scheduler.join()
        server.shutdown()


def test_an_admin_runs_a_project_from_its_page(site, balls, run, browser, monkeypatch):
    made, (first, second, third) = balls(14, "--budget", "12m"), site.team
    project = made.project
    project.update(title=TITLE)
    for place in range(10):
        first.submit(made.tasks[place], made.marks(place), 60 - 5 * place)
    made.answer(second, 2, rename=lambda _: "Ball", without=[0])
    third.submit(made.tasks[10], box_around_nothing(), 12)

    def caught_up(is_so):
        wait_until(lambda: is_so(overview_of(project).status))
        page.reload()

    def press(name, inside=None):
        (inside or page).get_by_role("button", name=name).first.press("Enter")

    with scheduled(project, monkeypatch) as address:
        page = browser.new_page(http_credentials=dict(zip(("username", "password"), LOGIN, strict=True)))
        page.goto(address)
        require_usable(page, "project")
        assert page.inner_text("h1") == TITLE and page.locator("[data-chart] canvas").count() == 1
        expect(page.get_by_label("Scheduler")).to_contain_text("Running")
        parts = page.get_by_role("region", name="Budget").locator("dd").all_inner_texts()
        assert parts[0] == "6m 47s" and sum(parse_budget(part, None).seconds for part in parts) == 720
        assert page.locator(".worst a").get_attribute("href").endswith(f"task={made.tasks[10]}")
        assert page.locator(".disagreement a").get_attribute("href").endswith(f"task={made.tasks[2]}")

        press("Pause")
        expect(page.get_by_role("status")).to_contain_text("Paused")
        caught_up(lambda status: status.state == "paused")
        assert not any(person.next_task(project) for person in site.team)
        press("Resume")
        caught_up(lambda status: status.committed)

        page.get_by_label("New budget").fill("45")
        press("See what it buys")
        expect(page.locator("main")).to_contain_text("has no unit")
        page.go_back()
        page.get_by_label("New budget").fill("1 h")
        press("See what it buys")
        require_usable(page, "confirmation")
        assert rows_of(page)[0] == ["Budget", "12m", "1h"] and overview_of(project).settings.budget == "12m"
        press("Set the budget to 1h")
        expect(page.get_by_role("status")).to_contain_text("The budget is now 1h.")
        caught_up(lambda status: status.budget.seconds == 3600)

        page.get_by_label("Task ID").fill(str(made.tasks[4]))
        press("Send for review")
        expect(page.locator("main")).to_contain_text("Answers to review: 1.")
        press("Send for review")
        caught_up(lambda status: any(one.review and "scene4" in one.task for one in status.escalations))
        press(f"Review: {first.email}")
        expect(page.locator("main")).to_contain_text("later answers are reviewed too")
        page.get_by_role("link", name="Back to the project").press("Enter")
        assert overview_of(project).roster.rechecked == ()

        page.get_by_label("With images").check()
        press("Export")
        with page.expect_download() as download:
            press("Download the export")
        with zipfile.ZipFile(download.value.path()) as export:
            assert len(json.loads(export.read("annotations.json"))["images"]) == 11
            assert sum(name.endswith(".png") for name in export.namelist()) == 11
    said = run("status", project.address).out
    assert "Not running" in said and "no scheduler is checking" in said and "Work goes on" not in said


def test_no_other_site_can_trigger_an_action(balls, run):
    project = balls(2, "--budget", "5m").project
    once(run, project)
    web, address = caller(), f"/status/{overview_of(project).page}"
    reply = web.get(address)
    token = re.search(r'name="token" value="(\w+)"', reply.text)[1]
    assert reply.headers["X-Frame-Options"] == "DENY"
    for fields, site in (
        ({}, None),
        ({"token": "é"}, None),
        ({"token": token}, "cross-site"),
        ({"token": token}, "same-site"),
    ):
        headers = {"Sec-Fetch-Site": site} if site else {}
        assert web.post(address, data={"action": "pause", **fields}, headers=headers).status_code == 403
    web.get(address, query_string={"action": "pause", "token": token})
    assert not overview_of(project).settings.paused
    assert web.post(address, data={"action": "pause", "token": token}).status_code == 303
    assert overview_of(project).settings.paused and web.get("/status/unknown").status_code == 404


def test_a_pause_leaves_begun_work_open_and_costs_nothing(site, balls, run):
    made, (first, second, _) = balls(3, "--budget", "10m"), site.team
    before = once(run, made.project)
    task = first.next_task(made.project)["id"]
    first.save_draft(task, box_around_nothing())
    assert "until the next `suffice run`" in run("pause", made.project.address).out
    paused = once(run, made.project)
    assert (paused["state"], paused["tasks"]["queued"], paused["tasks"]["withheld"]) == ("paused", 1, 2)
    assert [each["id"] for each in made.project.tasks() if not each["is_labeled"]] == [task]
    assert "is paused" in run("plan", made.project.address, "--apply", check=False).refusal
    run("resume", made.project.address)
    assert once(run, made.project)["tasks"] == before["tasks"] and second.next_task(made.project)


def test_the_commands_ask_first_and_confirm(site, balls, run, monkeypatch):
    made, (author, reviewer, _) = balls(3, "--budget", "3m", "--objects", 3), site.team
    address = made.project.address
    made.answer(author, 0)
    once(run, made.project, "--audit-share", 0)

    monkeypatch.setattr("sys.stdin", io.StringIO("n\n"))
    declined = run("budget", address, "1h", check=False)
    assert "Nothing was changed" in declined.refusal and "Tasks withheld" in declined.out
    assert overview_of(made.project).next_budget is None
    monkeypatch.setattr("sys.stdin", io.StringIO("y\n"))
    assert "The budget is now 1h." in run("budget", address, "1h").out
    assert "The budget was changed to 1h." in run("status", address).out

    assert "no task 0" in run("review", address, "--task", 0, "-y", check=False).refusal
    assert "nothing to review" in run("review", address, "--task", made.tasks[1], "-y", check=False).refusal
    run("review", address, "--person", author.email, "-y")
    run("review", address, "--person", author.email, "--withdraw")
    assert not any(each["review"] for each in once(run, made.project)["escalations"])
    assert "Reviews asked for: 1." in run("review", address, "--task", made.tasks[0], "-y").out
    once(run, made.project)
    link = Link.of(next(task for task in made.project.tasks() if Link.of(task)))
    assert link.review and link.task == made.tasks[0] and reviewer.next_task(made.project)


def test_a_revoked_token_shows_on_the_page_until_a_round_succeeds(new_project, run, monkeypatch):
    project = new_project("flower")
    run("connect", project.address, "--budget", "5m")
    once(run, project)
    address = f"/status/{overview_of(project).page}"
    with monkeypatch.context() as patch:
        patch.setenv("LABEL_STUDIO_API_KEY", "revoked")
        reason = run("run", project.address, "--once", check=False).refusal
    assert overview_of(project).failure.reason in reason
    page = caller().get(address).text
    assert "A round failed" in page and "Work goes on" not in page
    once(run, project)
    assert "A round failed" not in caller().get(address).text


def test_the_finish_follows_the_pace_and_few_answers_do_not_pass_for_a_measurement(site, balls, run):
    made = balls(4, "--budget", "10m")
    assert {row["basis"] for row in once(run, made.project)["tools"]} == {"assumed"}
    made.answer(site.team[0], 0)
    assert "measured" not in {row["basis"] for row in once(run, made.project)["tools"]}
    status = overview_of(made.project).status
    assert status.since[1] == 0 and status.finishes_at is None
    later = replace(status, at=status.since[0] + 2 * spending.MARK_EVERY)
    assert later.finishes_at - later.at == pytest.approx((status.committed + status.foreseen) / 20 * 1200)


def test_output_fits_100_columns_and_connect_says_what_it_assumed(site, balls, run):
    made = balls(3, "--budget", "5m")
    for person in site.team:
        made.answer(person, 0, without=[0] * (person is site.team[1]))
    site.team[0].submit(made.tasks[1], box_around_nothing(), 12)
    address, other = made.project.address, site.new_project("flower").address
    commands = ["run --once", "status", "people", "plan", "export -o coco.json", "budget 1h -y", "pause"]
    said = [run(name, address, *flags, width=100).out for name, *flags in map(str.split, commands)]
    said.append(run("prelabel", "images", "-o", "tasks.json", width=100).out)
    said.append(run("connect", other, "--budget", "2h", width=100).out)
    assert [line for line in "".join(said).splitlines() if len(line) > 100 and " " in line.strip()] == []
    for words in "assumed the kind foreground", "3 classes", "--kind instances", "--engine sam2", "budget is now 2h":
        assert words in " ".join(said[-1].split())
    assert "assumed" not in run("connect", address).out and Path("coco.json").exists()
