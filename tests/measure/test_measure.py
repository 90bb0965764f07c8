"""Quality and people's records, from answers whose mistakes are known."""

from dataclasses import replace

import numpy as np
import pytest

from suffice.consensus.findings import examine
from suffice.consensus.verdict import decide
from suffice.domain.prices import Prices
from suffice.domain.proposals import Proposal, Proposals
from suffice.domain.reviews import Review
from suffice.domain.submissions import Region, Submission
from suffice.imaging.patches import PackedPatch, Patch
from suffice.measure.figures import Quality
from suffice.measure.measurement import Measurement
from suffice.measure.people import profiles
from suffice.reports.quality import headlines
from suffice.settings import Settings

SIZE = 30, 200
TRUE = ["Cup", "Bowl", "Cup", "Bowl", "Spoon"]
PRICES = Prices.assumed(Settings(kind="instances"))


def answer(person, labels=TRUE, width=20, confidence=None, truth=False):
    """Squares in a row. A label of None leaves its square out."""
    tool = "box" if confidence else "polygon"
    regions = [
        Region(Patch(0, 30 * n, np.ones((20, width), bool)), label, tool, confidence, (person, str(n)))
        for n, label in enumerate(labels)
        if label
    ]
    return Submission(regions, is_ground_truth=truth, annotator=person, id=person)


def truth():
    return answer("lead", truth=True)


def measured(tasks, screened=None):
    return Measurement({str(n): examine(task, "instances") for n, task in enumerate(tasks)}, screened or {})


def quality(tasks):
    return Quality.of(measured(tasks).draws, "instances", PRICES)


def warned(tasks):
    return {person: [each.kind for each in concerns] for person, concerns in measured(tasks).concerns.items()}


def missing(random, share):
    return [None if random.random() < share else label for label in TRUE]


def test_without_checks_nothing_is_measured_and_the_price_of_measuring_is_given():
    found = quality([[answer("ann", confidence=0.9)]] * 50)
    assert not any([found.overall, found.found, found.classes_right, found.spurious, found.outlines])
    assert found.seconds_to_measure == 5 * (5 + 7) + 5 * (5 + 54)
    assert headlines(found)["Quality"].startswith("not measured yet. A first figure takes 5 more second opinions")


@pytest.mark.slow
def test_the_ranges_hold_the_share_found_in_work_that_nobody_has_checked():
    held = 0
    for seed in range(20):
        random = np.random.default_rng(seed)
        checked = [[answer("ann", missing(random, 0.2)), answer("bob", missing(random, 0.1))] for _ in range(20)]
        tasks = [*checked, *([answer("ann", missing(random, 0.2))] for _ in range(80))]
        share = sum(each.is_chosen for task in tasks for each in decide(task, "instances").objects) / 500
        found = quality(tasks).found
        held += found.low <= share <= found.high
        assert found.high - found.low < 0.2
    assert held >= 14  # fewer would be rare, if nine ranges in ten held the truth


def test_an_engine_that_flatters_itself_is_measured_against_exact_outlines():
    loose = answer("ann", width=14, confidence=0.9)
    tasks = [*[[truth(), loose]] * 30, *[[loose]] * 200]
    assert quality(tasks).outlines.value == pytest.approx(0.74, abs=0.02)
    found = measured(tasks)
    assert found.iou(found.findings["99"].objects[0]) == pytest.approx(0.7, abs=0.02)


def test_a_polygon_is_as_good_as_its_authors_have_proved():
    tasks = [*[[truth(), answer("ann"), answer("bob", width=14)]] * 6, [answer("ann")], [answer("bob", width=14)]]
    found = measured(tasks)
    ann, bob = (found.iou(found.findings[task].objects[0]) for task in "67")
    assert ann > 0.97 and bob == pytest.approx(0.7, abs=0.04) and warned(tasks) == {"bob": ["outlines"]}


def test_a_miss_counts_against_whoever_missed_and_two_empty_answers_show_little():
    tasks = [[answer("ann"), answer("bob", ["Cup", None, None, "Bowl", None])]] * 10
    ann, bob = profiles(measured(tasks).draws, {})
    assert ann.found.low > 0.9 and bob.found.high < 0.5 and warned(tasks) == {"bob": ["misses"]}
    assert not warned([[answer("ann", []), answer("bob", [])]] * 30)


def test_of_two_who_differ_nobody_is_blamed_until_a_third_look_settles_it():
    confused = answer("bob", ["Bowl" if label == "Cup" else label for label in TRUE])
    differing = [[confused, answer("ann")]] * 8
    assert not warned(differing)
    tasks = [*differing, *[[confused, answer("ann"), answer("cyd")]] * 4]
    assert warned(tasks) == {"bob": ["confuses"]}
    weighed = list(map(measured(tasks).evidence.trust.weigh, differing[0]))
    assert sorted(each.region.label for each in decide(weighed, "instances").objects if each.is_chosen) == sorted(TRUE)


def test_blind_pairs_alone_show_who_confuses_a_rare_class_with_a_common_one():
    true = ["Bowl", "Bowl", "Bowl", "Bowl", "Cup"]
    ann, cyd, bob = answer("ann", true), answer("cyd", true), answer("bob", ["Bowl"] * 5)
    trust = measured([[bob, ann], [bob, cyd], [ann, cyd]] * 10).evidence.trust
    verdict = decide([trust.weigh(bob), trust.weigh(ann)], "instances")
    assert sorted(each.region.label for each in verdict.objects if each.is_chosen) == true


def reviewed(first, person, labels):
    """The answer after a review, which leaves those classes."""
    regions = [replace(each, label=label) for each, label in zip(first.regions, labels, strict=True)]
    return replace(first, regions=regions).after([(first, person, Review(len(regions), (0, 0)))], SIZE)


def test_a_reviewer_who_confuses_classes_is_not_believed_over_the_author():
    true, bowls = ["Bowl", "Bowl", "Bowl", "Cup", "Cup"], ["Bowl"] * 5
    alone = [[answer("ann", true)], [answer("cyd", true)], [answer("bob", bowls)]] * 6
    measurement = measured([*[[reviewed(answer("ann", true), "bob", bowls)]] * 3, *alone])
    assert "ann" not in measurement.concerns and measurement.risks["0"].total > 1.5
    assert [each.label for each in measurement.risks["0"].suspicions] == ["Cup", "Cup"]


def test_a_known_confusers_mistakes_are_counted_from_the_others_mix_of_classes():
    true, bowls = ["Bowl"] * 4 + ["Cup"], ["Bowl"] * 5
    gold = [[answer("lead", ["Cup"] * 5, truth=True), answer("bob", bowls)]]  # which alone suggests that all are wrong
    figure = quality(gold * 5 + [[answer("ann", true)], [answer("bob", bowls)]] * 150).classes_right
    assert figure.value == pytest.approx(0.9, abs=0.05)


def test_one_image_is_too_little_for_a_warning_of_confusion():
    gold = [answer("lead", ["Cup"] * 5, truth=True), answer("bob", ["Bowl"] * 5)]
    assert not warned([gold]) and warned([gold] * 2) == {"bob": ["confuses"]}


def test_careful_people_are_seldom_warned_of():
    def team(random):
        return [
            [answer(person, missing(random, 0.05)) for person in random.permutation(list("abc"))[:2]] for _ in range(30)
        ]

    assert sum(bool(warned(team(np.random.default_rng(seed)))) for seed in range(20)) <= 1


def test_a_mask_that_is_drawn_again_is_no_missed_or_spurious_object():
    before = answer("ann", ["Cup"], width=5, confidence=0.4)
    redrawn = replace(before, regions=[replace(answer("bob", ["Cup"]).regions[0], origin=("ann", "new"))])
    (site,) = examine([redrawn.after([(before, "bob", None)], SIZE)], "instances").sites
    assert all(site.sightings) and site.ious == ((1, 0, 0.25),)


def test_a_model_marks_what_it_sees_otherwise_and_is_no_evidence_against_anyone():
    seen = [Proposal(each.label, 0.9, each.patch.box, PackedPatch.of(each.patch), 0.9) for each in truth().regions]
    screened = {str(task): Proposals("learned", "1", SIZE, tuple(seen), 5, 0) for task in range(30)}
    found = measured([[answer("ann", ["Bowl", "Bowl", "Cup", "Bowl", None])]] * 30, screened)
    risks = found.risks["0"]
    assert [(each.region, each.label) for each in risks.suspicions] == [("0", "Cup")]
    assert [each.label for each in risks.missing] == ["Spoon"] and not found.concerns


def test_a_model_that_sees_a_part_of_an_object_doubts_its_class_and_adds_none():
    part = answer("model", ["Cup"], width=6).regions[0].patch
    seen = Proposals("learned", "1", SIZE, (Proposal("Cup", 0.9, part.box, PackedPatch.of(part), 0.9),), 1, 0)
    risks = measured([[answer("ann", ["Bowl", "Cup"])]], {"0": seen}).risks["0"]
    assert [each.label for each in risks.suspicions] == ["Cup"] and not risks.missing


def test_only_a_qualified_review_counts_as_a_check():
    def reviewed(by):
        before = answer("ann", TRUE[:4])
        return [answer("ann").after([(before, by, Review(4, barred=("ann",)))], SIZE)]

    assert [quality([reviewed(by)]).reviewed for by in ("ann", "bob")] == [0, 1]
