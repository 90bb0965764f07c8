import json
from contextlib import suppress
from typing import Annotated

from typer import Option

from suffice.cli import console, options
from suffice.errors import SufficeError
from suffice.workspace import Workspace


def run(
    project: options.ProjectArgument,
    budget: options.Budget = None,
    once: Annotated[
        bool, Option("--once", help="Make one round, learn and propose what is due, and stop, as from cron.")
    ] = False,
    annotators: options.Annotators = None,
    hourly_rate: options.HourlyRate = None,
    strategy: options.Strategy = None,
    balance: options.Balance = None,
    extra_annotators: options.ExtraAnnotators = None,
    audit_share: options.AuditShare = None,
    gold_share: options.GoldShare = None,
    quality_share: options.QualityShare = None,
    reviewers: options.Reviewers = None,
    when_spent: Annotated[
        str | None, options.setting("when_spent", "withhold the tasks that the budget does not cover, or only warn.")
    ] = None,
    box_seconds: options.BoxSeconds = None,
    contour_seconds: options.ContourSeconds = None,
    polygon_seconds: options.PolygonSeconds = None,
    check_seconds: options.CheckSeconds = None,
    clicks_seconds: options.ClicksSeconds = None,
    review_seconds: options.ReviewSeconds = None,
    propose: options.Propose = None,
    detections: options.Detections = None,
    as_json: options.Json = False,
) -> None:
    """Check each answer and plan the rest again, until stopped. The flags are stored as the project's settings."""
    flags, workspace = options.settings_among(locals()), Workspace()
    from suffice.connection import people
    from suffice.connection.lock import exclusively
    from suffice.reports.status import after_round
    from suffice.scheduler.loop import keep_running, noting_failure, start

    if as_json and not once:
        raise SufficeError("--json prints the result of one round. Add --once, or use `suffice status --json`.")
    workspace.server_name(project)
    with noting_failure(workspace, project):
        target = workspace.project(project)
    with exclusively(workspace.store, target):
        scheduler = start(workspace, target, flags, console.track_if_slow)
        people.decide(workspace.store, target, reviewers)
        if not once:
            console.show_times()
            with suppress(KeyboardInterrupt):
                keep_running(scheduler, workspace)
            return
        with noting_failure(workspace, project):
            outcome = scheduler.round_with_chores()
    if as_json:
        print(json.dumps(outcome.status.figures() | {"writes": outcome.writes}))
    else:
        console.say(f"{after_round(outcome.status)}\nWrites in this round: {outcome.writes:,}.")
