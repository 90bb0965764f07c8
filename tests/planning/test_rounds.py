"""The scheduler's decisions, on projects in memory."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from suffice.consensus.findings import examine
from suffice.domain.budget import Budget
from suffice.domain.submissions import Region, Submission
from suffice.domain.tasks import Answer, Doubt, FollowUp, Task
from suffice.evaluate.simulation import Simulation
from suffice.imaging.patches import Patch
from suffice.planning.disagreement import surprise
from suffice.planning.estimates import Estimates
from suffice.planning.history import History
from suffice.planning.pacing import due_now
from suffice.planning.planner import make_plan
from suffice.settings import Settings
from suffice.sources.batch import Batch
from suffice.store.applied_plan import AppliedPlan, Work
from suffice.tools import TOOLS
from tests.support.plans import AMBIGUOUS, EASY, HARD, MEDIUM, SCALE, forecast_of

PRICES = {"clicks": 9, "box": 7, "contour": 20, "polygon": 54}


def square(left, confidence=None, label="Cat", side=20, tool=None):
    return Region(
        Patch(0, left, np.ones((side, side), bool)), label, tool or ("box" if confidence else "polygon"), confidence
    )


class Project:
    """Each round's queue is remembered for the next, as the scheduler does."""

    def __init__(self, forecasts, tools=TOOLS.names, **settings):
        self.forecasts, self.settings = forecasts, Settings(**{"audit_share": 0} | settings)
        self.tasks, self.findings = [Task(str(row), str(row), "") for row in range(len(forecasts))], {}
        self.submissions, self.history = [[] for _ in forecasts], History()
        self.budget, self.tools = None, tools

    def answer(self, row, *regions, by=None, seconds=None, surprise=None, truth=False, **more):
        task, tools = self.tasks[row], tuple(each.tool for each in regions)
        key, by = f"{row}/{len(task.answers)}", by or str(len(task.answers))
        seconds = seconds or sum(map(PRICES.get, tools)) + 5 * (self.settings.kind == "instances")
        answer = Answer(by, tools, seconds, confidences=tuple(each.confidence for each in regions), id=key, **more)
        self.tasks[row] = replace(task, answers=(*task.answers, answer))
        if not answer.skipped:
            named = [replace(each, origin=(key, str(place))) for place, each in enumerate(regions)]
            self.submissions[row].append(Submission(named, is_ground_truth=truth, annotator=by, id=key))
            self.findings[task.id] = examine(self.submissions[row], self.settings.kind, surprise)

    @property
    def estimates(self):
        batch = Batch.of(self.tasks, dict(zip(self.tasks, self.forecasts, strict=True)))
        return Estimates.of(replace(batch, tools=self.tools), self.findings, self.settings, SCALE)

    def round(self, budget):
        plan = make_plan(self.estimates, Budget(budget), self.history)
        queue = due_now(plan, AppliedPlan(self.history.queue, budget=self.budget))
        self.history, self.budget = replace(self.history, queue=queue, audits=plan.audit.chosen), plan.budget
        return queue

    @property
    def demand(self):
        return make_plan(self.estimates, None).demand


def sent_back(queue):
    return {work.task: [each.tool for each in work.follow_up.doubts] for work in queue if work.follow_up}


def opinions(queue):
    return {work.task: work.annotators for work in queue if work.annotators > 1 and not work.follow_up}


chance = st.floats(0.02, 0.98)
forecasts = st.builds(lambda a, box, more: forecast_of(a, box, max(box, more)), chance, chance, chance)


@settings(max_examples=30)
@given(st.lists(forecasts, min_size=1, max_size=30), st.floats(0, 70), st.integers(1, 3), st.integers(0, 99))
def test_work_done_and_queued_never_exceeds_the_budget(forecasts, each, team, seed):
    project, chance = Project(forecasts, annotators=team, audit_share=0.1), np.random.default_rng(seed)
    budget = each * len(forecasts)
    while queue := project.round(budget):
        estimates = project.estimates
        assert sum(estimates.charges.values()) + sum(map(estimates.price, queue)) <= budget + 1e-6
        assert len({work.task for work in queue}) == len(queue)
        for work in queue[:4]:
            row, confidence = int(work.task), None if work.tool == "polygon" else chance.uniform(0.3, 1)
            if work.follow_up:
                answer = Answer(
                    "0", (work.tool,), PRICES[work.tool], confidences=(confidence,), id=f"again {chance.random()}"
                )
                if work.tool == "clicks":
                    answer = replace(answer, tools=(), confidences=(), clicks=3)
                follow_ups = *project.tasks[row].follow_ups, replace(work.follow_up, answers=(answer,))
                project.tasks[row] = replace(project.tasks[row], follow_ups=follow_ups)
            else:
                project.answer(row, square(30 * int(chance.integers(2)), confidence, tool=work.tool))
    assert sum(project.estimates.charges.values()) <= budget + 1e-6
    assert all(task.answered for task in project.tasks) or budget < 7 * len(forecasts)


def test_looking_after_the_box_beats_any_plan_that_cannot_tell_the_images_apart():
    fails = np.arange(100) % 10 == 3

    def perform(row, work, _):
        mask = square(0, None if work.tool == "polygon" else 0.3 if fails[row] else 0.97, tool=work.tool)
        answer = Answer("0", (work.tool,), PRICES[work.tool], confidences=(mask.confidence,))
        return answer, examine([Submission([replace(mask, origin=(f"{row}/0", work.tool))])], "foreground")

    forecast = forecast_of(0.1, 0.8, 0.8, 0.9, 0.9)
    tasks = Simulation([forecast] * 100, perform, Settings(contour_seconds=53, clicks_seconds=18), SCALE).run(
        Budget(7 * 100 + 54 * 13)
    )
    assert [task.work[-1].tools for task in tasks if fails[int(task.id)]] == [("polygon",)] * 10


def test_the_worst_masks_go_back_first_and_only_when_the_budget_allows():
    project = Project([HARD] * 4, TOOLS.drawing)
    for row, confidence in enumerate([0.6, 0.2, 0.95, 0.4]):
        project.answer(row, square(0, confidence, tool="contour"))
    assert sent_back(project.round(80 + 53)) == {}
    assert sent_back(project.round(80 + 2 * 54)) == {"1": ["polygon"], "3": ["polygon"]}
    assert list(sent_back(project.round(3600))) == ["1", "3", "0"]


def test_a_contour_is_asked_for_where_it_is_likely_to_do():
    project = Project([MEDIUM])
    project.answer(0, square(0, 0.5))
    assert sent_back(project.round(7 + 25)) == {"0": ["contour"]}


def test_hand_made_masks_ground_truth_and_checked_masks_never_go_back():
    project = Project([MEDIUM] * 6)
    project.answer(0, square(0, None, tool="box"))
    project.answer(1, square(0, 0.3), truth=True)
    for row in 2, 3, 4, 5:
        project.answer(row, square(0, 0.3))
    checked = FollowUp("2/0", (Doubt("0", "Cat", 0.3, "box", "polygon"),), "9", (Answer("0", (), 3, id="x"),))
    project.tasks[2] = replace(project.tasks[2], follow_ups=(checked,))
    project.tasks[3] = replace(project.tasks[3], prelabels=(0.3,), prelabel_regions=frozenset({"0"}))
    project.tasks[5] = replace(project.tasks[5], prelabels=(0.3,), prelabel_regions=frozenset({"as sure"}))
    project.history = History(declined={("4/0", "0")})
    assert list(sent_back(project.round(3600))) == ["5"]


def test_a_follow_up_in_hand_is_withdrawn_once_its_mask_is_edited():
    project = Project([MEDIUM])
    project.answer(0, square(0, 0.3))
    assert sent_back(project.round(3600))
    edited = replace(project.submissions[0][0].regions[0], confidence=None)
    project.findings["0"] = examine([Submission([edited])], "foreground")
    assert project.round(3600) == []


def test_only_the_doubtful_instances_go_back_and_the_overhead_is_paid_once():
    project = Project([HARD], kind="instances")
    project.answer(0, square(0, 0.97), square(30, 0.3, "Dog"), square(60, 0.4))
    (work,) = project.round(3600)
    assert [(each.label, each.confidence) for each in work.follow_up.doubts] == [("Dog", 0.3), ("Cat", 0.4)]
    assert project.estimates.price(work) == pytest.approx(5 + 2 * 54)


def test_redundancy_grows_on_disagreement_and_stops_on_agreement():
    project = Project([replace(AMBIGUOUS, ambiguity=0.7)] * 2 + [EASY], annotators=5)
    assert [(work.annotators, work.may_grow) for work in sorted(project.round(3600), key=lambda w: w.task)] == [
        (1, True),
        (1, True),
        (1, False),
    ]
    for row in range(3):
        project.answer(row, square(0))
    assert opinions(project.round(3600)) == {"0": 2, "1": 2}
    project.answer(0, square(0))
    project.answer(1, square(40))
    assert opinions(project.round(3600)) == {"1": 3}


def test_two_who_agree_are_evidence_and_no_proof():
    project = Project([replace(AMBIGUOUS, ambiguity=0.95)], annotators=9, extra_annotators=8)
    project.answer(0, square(0))
    chances = [project.demand.dispute[0]]
    while opinions(project.round(3600)):
        project.answer(0, square(len(chances) % 2))
        chances.append(project.demand.dispute[0])
    assert 3 <= project.tasks[0].answered < 9 and chances[-1] < 0.5 < chances[1] < chances[0]


def test_an_unexpected_first_answer_buys_a_second():
    project = Project([replace(EASY, ambiguity=0.3)] * 2, annotators=3)
    saliency, expected = np.zeros((64, 64)), np.zeros((128, 128), bool)
    saliency[10:30, 10:30] = expected[20:60, 20:60] = 1
    for row, mask in enumerate([expected, expected[::-1]]):
        project.answer(row, square(0), surprise=surprise(mask, saliency))
    assert opinions(project.round(3600)) == {"1": 2}


def test_a_correction_waits_for_the_opinions_and_then_bars_more():
    project = Project([AMBIGUOUS], annotators=3)
    project.answer(0, square(0, 0.3))
    assert opinions(queue := project.round(3600)) and not sent_back(queue)
    project.settings, project.history = project.settings.updated({"extra_annotators": 0}), History()
    (work,) = project.round(3600)
    project.tasks[0] = replace(project.tasks[0], follow_ups=(replace(work.follow_up, answers=(Answer("1", (), 9),)),))
    project.settings = project.settings.updated({"extra_annotators": 4})
    assert project.round(3600) == []


def test_the_forecasts_follow_the_projects_own_answers():
    project = Project([replace(AMBIGUOUS, ambiguity=0.7)] * 41, annotators=2)
    before = project.demand
    for row in range(40):
        project.answer(row, square(0, 0.6))
        project.answer(row, square(0, 0.6))
    after = project.demand
    assert before.iou[40, TOOLS.index("box")] == pytest.approx(0.95) and after.iou[
        40, TOOLS.index("box")
    ] == pytest.approx(0.64, abs=0.01)
    assert before.dispute[40] > 0.6 and after.dispute[40] < 0.15


def test_the_audit_spends_its_share_on_tasks_spread_over_the_project():
    project = Project([EASY] * 200, annotators=2, audit_share=0.03)
    while queue := project.round(1500):
        for work in queue[:20]:
            project.answer(int(work.task), square(0, 0.95))
    audited = [row for row, task in enumerate(project.tasks) if task.answered == 2]
    assert len(audited) == 1500 * 0.03 // 7 and min(audited) < 50 < 100 < max(audited)
    assert all(task.answered for task in project.tasks)


def test_disputed_instances_get_a_third_and_raise_doubt_about_their_class():
    project = Project([EASY] * 12, kind="instances", annotators=4)
    for row in range(5):
        project.answer(row, square(0), square(30, label="Moth"), by="first")
        project.answer(row, square(0), square(30, label="Butterfly"), by="second")
        project.answer(row + 5, square(0), by="third")
        project.answer(row + 5, square(1), by="second")
    project.answer(0, square(0), square(30, label="Moth"), by="third")
    project.answer(10, square(0, label="Moth"), by="fourth")
    project.answer(11, square(0, label="Dog"), by="third")
    assert opinions(project.round(36000)) == {"1": 3, "2": 3, "3": 3, "4": 3}
    assert project.demand.dispute[10] > project.demand.dispute[11]
    assert project.findings["1"].disputes == ("Moth or Butterfly",) and project.findings["1"].agreement == (0.5,)


@pytest.mark.parametrize(("is_postponed", "is_served"), [(False, False), (True, True)])
def test_a_task_that_everyone_skipped_holds_no_budget_unless_it_comes_back(is_postponed, is_served):
    project = Project([EASY])
    project.answer(0, seconds=2, skipped=True, is_postponed=is_postponed)
    assert bool(project.round(100)) == is_served


def test_a_task_in_hand_keeps_its_tool_and_place_when_the_budget_is_cut():
    project = Project([HARD] * 3)
    first = project.round(3600)[0]
    assert first.tool == "polygon" and project.round(62) == [first, Work("1", "box", 1)]


def test_a_warning_serves_what_the_budget_does_not_cover():
    assert len(Project([EASY] * 5).round(15)) == 2 and len(Project([EASY] * 5, when_spent="warn").round(15)) == 5


def test_far_down_the_queue_nothing_changes_unless_the_budget_requires_it():
    chance = np.random.default_rng(0)
    project = Project([forecast_of(0.1, each, (1 + each) / 2) for each in chance.random(400)])
    before = project.round(400 * 25)
    for work in before[:3]:
        project.answer(int(work.task), square(0, 0.99, tool=work.tool), seconds=PRICES[work.tool] / 2)
    after = project.round(400 * 25)
    assert after[-350:] == before[-350:]
    project.history, history = History(), project.history
    assert project.round(400 * 25)[-350:] != before[-350:]  # as a plan from scratch would have it
    project.history = history

    cut, estimates = project.round(400 * 6), project.estimates
    assert sum(estimates.charges.values()) + sum(map(estimates.price, cut)) <= 400 * 6
    assert len(cut) == len(after)


def test_rising_prices_rewrite_the_far_queue_once_and_not_in_every_round():
    chance = np.random.default_rng(0)
    project = Project([forecast_of(0.1, each, (1 + each) / 2) for each in chance.random(6000)], TOOLS.drawing)
    queue, rewritten = project.round(6000 * 15), []
    for pace in (1.2, 1.3, 1.4, 1.5):
        for work in queue[:3]:
            project.answer(int(work.task), square(0, 0.95, tool=work.tool), seconds=PRICES[work.tool] * pace)
        before, queue = set(queue), project.round(6000 * 15)
        rewritten.append(len(set(queue) - before) > 100)
    assert sum(rewritten) == 1


@pytest.mark.parametrize("share", [0, 0.2])
def test_only_a_share_that_is_kept_for_quality_comes_before_first_answers(share):
    project = Project([EASY] * 40, kind="instances", objects=2, annotators=2, quality_share=share, audit_share=0.1)
    for row in range(15):
        project.answer(row, square(0, 0.99), square(30, 0.99), by="ann" if row % 2 else "bob")
    queue = project.round(budget=30 * 19)
    firsts = [work for work in queue if not project.tasks[int(work.task)].answered]
    assert bool(opinions(queue)) == bool(share) and (len(firsts) == 15) == (not share)
    assert sum(map(project.estimates.price, queue)) <= 15 * 19


@pytest.mark.parametrize("budget", [400, 700, 1500])
def test_a_share_for_quality_that_finds_no_use_goes_back_to_the_tasks(budget):
    def perform(row, work, task):
        answer = Answer("ann", ("box",), 12, confidences=(0.99,))
        return answer, examine([Submission([square(0, 0.99)], annotator="ann", id=f"{row}/0")], "instances")

    settings = Settings(kind="instances", objects=1, quality_share=0.3)
    tasks = Simulation([EASY] * 60, perform, settings, SCALE).run(Budget(budget))
    assert min(60, budget // 12) - 1 <= sum(task.answered for task in tasks) <= budget // 12
