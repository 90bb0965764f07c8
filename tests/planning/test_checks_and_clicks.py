"""Choosing between checking and drawing, sending masks back for clicks, and planning an instances project."""

from dataclasses import replace

import numpy as np
import pytest

from suffice.consensus.findings import BestMask, Findings
from suffice.domain.budget import Budget
from suffice.domain.proposals import Offer, Outlook, Proposal, Proposals
from suffice.domain.tasks import Answer, Doubt, FollowUp, Task
from suffice.imaging.patches import PackedPatch, Patch
from suffice.planning import pace
from suffice.planning.estimates import Estimates
from suffice.planning.history import History
from suffice.planning.plan import Target
from suffice.planning.planner import make_plan
from suffice.planning.quote import ranges
from suffice.reports import plan as reports
from suffice.servers.advice import Adviser
from suffice.settings import Settings
from suffice.sources.batch import Batch
from suffice.store.applied_plan import Work
from tests.support.plans import EASY, HARD, SCALE, choices, forecast_of

USUAL = forecast_of(0.1, 0.6, 0.8, 0.86, 0.9)


def offer(chances, expected=None, confidence=0.86, source="learned"):
    return Offer(tuple(chances), expected or len(chances), source, (None,) * len(chances), (confidence,) * len(chances))


def waiting(offered=None):
    return {"offer": offered}


def boxed(*confidences, chance=None, **more):
    seconds = 5 + 7 * len(confidences)
    answer = Answer("ann", ("box",) * len(confidences), seconds, confidences=confidences)
    return {"answers": (answer,), "chance": chance, **more}


def plan(tasks, goal, forecasts=None, queue=(), pin=None, pilot=0, outlook=None, **settings):
    made, findings = [], {}
    for row, fields in enumerate(map(dict, tasks)):
        chance, answers = fields.pop("chance", None), fields.pop("answers", ())
        made.append(Task(str(row), str(row), "", tuple(replace(each, id=f"{row}/0") for each in answers), **fields))
        for answer in answers:
            masks = (
                BestMask(f"{row}/0", str(n), None, "box", each, chance) for n, each in enumerate(answer.confidences)
            )
            findings[str(row)] = Findings(tuple(masks), ("ann",))
    batch = Batch.of(made, dict(zip(made, forecasts or [USUAL] * len(made), strict=True)))
    batch = replace(batch, overrides=replace(batch.overrides, pinned_tool=pin), pilot=range(pilot), outlook=outlook)
    estimates = Estimates.of(batch, findings, Settings(**{"kind": "instances", "propose": True} | settings), SCALE)
    return make_plan(estimates, Budget(goal) if isinstance(goal, int | float) else goal, History(queue))


def tools(made):
    return [tool for tool, _ in choices(made)]


def shown(made):
    return {given.task.id for given in made.assignments(made.queue) if given.task.offer}


def sent_back(made):
    return {row: [doubt.tool for doubt in follow_up.doubts] for row, follow_up in made.follow_ups.items()}


def test_each_image_is_checked_or_drawn_by_what_its_own_proposals_save():
    good, poor = offer([0.95] * 4), offer([0.3] * 4)
    made = plan([waiting(good), waiting(poor), waiting()], 15 + 33 + 33 + 1, objects=4)
    assert tools(made) == ["check", "box", "box"] and shown(made) == {"0"}
    assert made.seconds[0] == pytest.approx(5 + 4 * 2 * 1.05 + 0.2 * 7)


def test_a_team_that_checks_slowly_draws():
    assert tools(plan([waiting(offer([0.95] * 4))], 34, check_seconds=7)) == ["box"]


@pytest.mark.parametrize("propose, tool", [(True, "box"), (None, "check")])
def test_the_teams_predictions_are_hidden_where_drawing_is_quicker_unless_proposals_are_off(propose, tool):
    made = plan([waiting(offer([0.2] * 4, confidence=None, source="server"))], 3600, propose=propose)
    (given,) = made.assignments(made.queue)
    assert (given.tool, given.task.hides_predictions) == (tool, tool == "box")
    assert bool(made.foreseen) == (tool == "box")


@pytest.mark.parametrize("strategy", ["tools", "redundancy"])
def test_the_papers_strategies_advise_only_the_papers_tools(strategy):
    tasks = [waiting(offer([0.95])), {"prelabels": (0.75,)}, boxed(0.7)]
    made = plan(tasks, 60, kind="foreground", strategy=strategy, annotators=2, extra_annotators=0)
    assert set(tools(made)) <= {"box", "contour"} and not made.follow_ups and shown(made) == {"0"}


def test_a_large_budget_buys_polygons_over_our_proposals_and_never_over_the_teams_masks():
    made = plan([waiting(offer([0.95] * 4)), waiting(offer([0.95] * 4, confidence=None, source="server"))], 36000)
    assert tools(made) == ["polygon", "check"] and shown(made) == {"0", "1"}
    first, second = (
        Adviser(made.settings).on_assignment(each).text
        for each in sorted(made.assignments(made.queue), key=lambda each: each.task.id)
    )
    assert "wrong or not close" in first and "a polygon for each" in first and "a box for each" in second


@pytest.mark.parametrize(
    "pin, expected", [("check", ["check", "box"]), ("clicks", ["box", "box"]), ("contour", ["contour"] * 2)]
)
def test_a_pinned_tool_that_has_nothing_to_work_on_gives_way_to_a_box(pin, expected):
    assert tools(plan([waiting(offer([0.3] * 4)), waiting()], 3600, pin=pin)) == expected


def test_proposals_that_arrive_for_the_task_in_hand_are_shown_unless_they_were_declined():
    tasks = [waiting(offer([0.95] * 4)), waiting()]
    assert tools(plan(tasks, 50, queue=[Work("0", "box", 1)], objects=4)) == ["check", "box"]
    assert not shown(plan(tasks, 50, queue=[Work("0", "box", 1, had_offer=True)], objects=4))


def test_a_check_whose_proposals_are_gone_is_priced_and_advised_as_a_box():
    made = plan([waiting()], 3600, queue=[Work("0", "check", 1, had_offer=True)], objects=4)
    assert tools(made) == ["box"] and made.estimates.price(Work("0", "check", 1)) == 33


def test_a_little_time_buys_clicks_and_a_lot_buys_a_polygon():
    assert sent_back(plan([boxed(0.7)], 12 + 14)) == {0: ["clicks"]}
    assert sent_back(plan([boxed(0.7)], 12 + 60)) == {0: ["polygon"]}
    assert sent_back(plan([boxed(0.7)], 12 + 14, clicks_seconds=6)) == {}


def test_an_unlikely_proposal_that_was_kept_is_checked_again_once():
    tasks = [boxed(0.97, chance=0.5), boxed(0.97, chance=0.98)]
    made = plan(tasks, 24 + 8)
    assert sent_back(made) == {0: ["check"]}
    done = replace(made.follow_ups[0], answers=(Answer("ann", ("check",), 7, confidences=(None,), id="again"),))
    later = plan([tasks[0] | {"follow_ups": (done,)}, tasks[1]], 3600)
    assert not later.follow_ups and later.outcome.iou == pytest.approx(made.outcome.iou)


def test_the_prices_of_checks_and_clicks_are_the_teams_own():
    random, tasks = np.random.default_rng(0), []
    for row in range(200):
        boxes, kept, removed, clicks = random.poisson([2, 5, 1, 2]).tolist()
        seconds = 5 + 7 * boxes + 4 * (kept + 2 * removed) + 1.5 * clicks
        answer = Answer("ann", ("box",) * boxes, seconds, kept=kept, removed=removed, clicks=clicks)
        sent = FollowUp(
            "", (Doubt("", None, 0.7, "box", "clicks"),), answers=(Answer("ann", (), 5 + 1.5 * 5, clicks=5),)
        )
        tasks.append(Task(str(row), "", "", (answer,), follow_ups=(sent,)))
    prices = pace.team_prices(tasks, Settings(kind="instances"))
    found = [prices.tool_seconds[tool] for tool in ("box", "check", "clicks")]
    assert found == pytest.approx([7, 4, 1.5], rel=0.06) and prices.clicks == pytest.approx(5, rel=0.02)


def test_the_salient_object_says_nothing_of_an_instances_task():
    made = plan([waiting(), waiting()], 3600, forecasts=[EASY, HARD])
    assert (made.demand.iou[0] == made.demand.iou[1]).all() and (made.demand.chance[0] == made.demand.chance[1]).all()
    assert not any(
        "mbiguity" in Adviser(made.settings).on_assignment(each).text for each in made.assignments(made.queue)
    )


def test_the_stronger_tool_goes_to_the_image_whose_own_objects_are_hard():
    easy, hard = (offer([0.95] * 4, confidence=confidence) for confidence in (0.95, 0.3))
    assert tools(plan([waiting(easy), waiting(hard)], 15 + 85 + 1)) == ["check", "contour"]


def test_a_class_that_has_been_hard_makes_the_teams_proposals_of_it_hard():
    tasks = [boxed(*[0.95] * 20), waiting(offer([0.9], confidence=None, source="file"))]
    assert plan(tasks, 3600).estimates.checking.from_box[1] > 0.94


def test_extras_wait_while_the_last_images_may_be_crowded():
    def follow_ups(counts, spare):
        tasks = [*(boxed(*[0.6] * count) for count in counts), waiting(), waiting()]
        return plan(tasks, 5 * 8 + 7 * (sum(counts) + 2 * 10) + spare)

    crowded = follow_ups([1, 1, 28] * 2, 200)
    assert follow_ups([10] * 6, 200).follow_ups and not crowded.follow_ups and crowded.margin == pytest.approx(200)
    assert follow_ups([1, 1, 28] * 2, 900).follow_ups


def test_no_polygon_is_bought_before_anyone_knows_how_many_objects_there_are():
    assert set(tools(plan([waiting()] * 100, 6000))) == {"box"}
    assert "polygon" in tools(plan([waiting()] * 100, 6000, objects=1))


def test_three_hundred_doubtful_boxes_go_back_in_sittings_until_all_are_done():
    task, seen = boxed(*[0.3] * 300), []
    while follow_up := plan([task], 10**6).follow_ups.get(0):
        assert (
            sum(54 for _ in follow_up.doubts) <= 300
            and len(Adviser(Settings()).on_follow_up(follow_up.doubts, {})) < 600
        )
        seen += [doubt.region for doubt in follow_up.doubts]
        done = replace(follow_up, answers=(Answer("ann", (), None, id=f"again {len(seen)}"),))
        task |= {"follow_ups": (*task.get("follow_ups", ()), done)}
    assert len(set(seen)) == len(seen) == 300


def test_a_waiting_follow_up_gives_way_to_first_answers_and_to_nothing_else():
    first = plan([boxed(0.7), boxed(0.7), boxed(0.95)], 36 + 2 * 14)
    tasks = [boxed(0.7, follow_ups=(first.follow_ups[row],)) for row in (0, 1)]
    assert plan([*tasks, boxed(0.1)], 36 + 2 * 14, queue=first.queue).follow_ups == first.follow_ups
    later = plan([*tasks, boxed(0.95), waiting()], 36 + 2 * 14, queue=first.queue)
    assert list(later.follow_ups) == [int(first.queue[0].task)] and later.allocation.added[3] == 1


def test_a_task_gets_no_third_follow_up_however_the_budget_swings():
    task = boxed(0.7, 0.6, 0.5)
    for spare in 14, 300, 25, 59, 30, 120:
        follow_up = plan([task], 26 + spare).follow_ups.get(0)
        if follow_up and follow_up not in task.get("follow_ups", ()):
            task |= {"follow_ups": (*task.get("follow_ups", ()), follow_up)}
    assert len(task["follow_ups"]) <= 2
    other = [FollowUp("0/0", (Doubt(region, None, 0.6, "box", "polygon"),)) for region in "01"]
    assert not plan([boxed(0.7, 0.6, 0.5, follow_ups=tuple(other))], 26 + 30).follow_ups


def test_a_quote_without_a_count_is_per_object_and_says_so_first():
    made = plan([waiting()] * 10, Target(0.8))
    text, found = reports.summary(made), reports.figures(made)
    assert text.startswith("This quote is per object") and "proven" not in text
    assert found["is_per_object"] and found["seconds_an_object"] == 7
    counted = plan([waiting()] * 10, Target(0.8), objects=6)
    assert reports.summary(counted).startswith("Nothing here is measured") and counted.total == 10 * 47


def test_after_a_pilot_a_quote_counts_on_proposals_that_get_better_and_a_queue_does_not():
    tasks = [*(boxed(*[0.86] * (4 + row % 3)) for row in range(40)), *[waiting()] * 200]

    def quote(outlook, goal=None):
        return plan(tasks, goal or Target(0.7), pilot=40, outlook=outlook)

    drawn, fixed, learning = quote(None), quote(Outlook(0.6, 0.1, 40)), quote(Outlook(0.6, 0.1, 40, learned_from=40))
    assert learning.total < 0.97 * fixed.total < 0.8 * drawn.total and learning.counts_on_proposals
    low, high = ranges(learning).seconds
    assert low < learning.total < high and reports.summary(learning).startswith("Going by the pilot")
    assert "expected to rise" in reports.summary(learning)

    funded = quote(learning.batch.outlook, learning.total)
    assert funded.is_short and {work.tool for work in funded.queue} == {"box"} and funded.saving > 0
    assert funded.spent + sum(map(funded.estimates.price, funded.queue)) <= learning.total


@pytest.mark.parametrize(("budget", "proposals"), [(330, 5), (345, 2)])
def test_unlikely_proposals_are_held_back_once_the_budget_covers_drawing_their_objects(budget, proposals):
    outlook = Outlook(0.7, 0.3, 40, likely=Outlook(0.4, 0.02, 40))
    patch = Patch(0, 0, np.ones((2, 2), bool))
    found = tuple(Proposal(None, each, patch.box, PackedPatch.of(patch), 0.86) for each in (0.95, 0.9, 0.6, 0.6, 0.6))
    offered = Offer.of(Proposals("learned", "1", (9, 9), found, 4, 0))
    made = plan([waiting(offered)] * 14, budget, outlook=outlook, objects=4)
    offers = [given.task.offer for given in made.assignments(made.queue)]
    assert not made.is_short and {len(each.chances) for each in offers if each} == {proposals}
