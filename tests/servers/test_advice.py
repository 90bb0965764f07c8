from dataclasses import replace

import pytest

from suffice.domain.forecasts import Forecast
from suffice.domain.proposals import Offer
from suffice.domain.tasks import Doubt, Task
from suffice.servers.advice import Advice, Adviser
from suffice.settings import Settings

SETTINGS = Settings(low_confidence=0.8)
WITH_SCORES = Adviser(SETTINGS, scores_shown="in the list of regions")
DOUBT = Doubt("a", "cat", 0.412, "box", "contour")


def test_ambiguity_is_said_in_words_with_what_to_do_about_an_empty_image():
    assert WITH_SCORES.on_image(Forecast(0.1, {}), "box").text == (
        "Use a box for the main object. If there is none, draw nothing. Most people will pick the same one."
    )
    assert WITH_SCORES.on_image(Forecast(0.99, {}), "contour").text.endswith("differ here, so draw it as you see it.")


def test_only_tools_that_the_editor_has_are_named():
    adviser, task = Adviser(SETTINGS, ["check", "polygon"]), Task("1", "a.jpg", "a.jpg")
    for each in task, replace(task, prelabels=(0.5,)), replace(task, offer=Offer.unrated(2)):
        for tool in "box", "contour":
            text = adviser.on_task(each, Forecast(0.1, {}), tool).text
            assert "a polygon" in text and "box" not in text and "contour" not in text


def test_the_sentences_are_those_that_released_queues_hold():
    assert WITH_SCORES.on_prelabels([0.9, 0.6, 0.5, 0.4, 0.3, 0.2, 0.1], "contour") == Advice(
        "Doubtful masks: 6 of 7, scored 0.10, 0.20, 0.30, 0.40, 0.50, ... in the list of regions. "
        "Where one is wrong, replace it using a rough contour.",
        "contour",
    )
    assert WITH_SCORES.on_follow_up([DOUBT], {"a": "at the top"}) == (
        "A second look. Delete and redraw the cat at the top (scored 0.41 in the list of regions) "
        "with a rough contour. Leave what is right."
    )


def test_a_follow_up_says_what_to_click_to_redraw_and_to_check():
    doubts = [
        Doubt(label, label, 0.5, "box", tool)
        for label, tool in [("cup", "check"), ("cat", "clicks"), ("dog", "polygon")]
    ]
    assert Adviser(SETTINGS).on_follow_up(doubts, {}) == (
        "A second look. Correct the cat here with clicks: press K, click on what is missing, and Ctrl-Alt-click on "
        "what is too much. Delete and redraw the dog here with a polygon. Check the cup here: delete what is no "
        "object, and correct the class. Leave what is right."
    )
    assert Adviser(SETTINGS).on_prelabels([0.5], "box").text.endswith("Where one is wrong, correct it with clicks.")


def test_an_editor_adds_how_a_shape_is_drawn_and_may_show_no_scores():
    adviser = Adviser(SETTINGS, how_to_draw={"contour": "a quick polygon"})
    assert adviser.on_follow_up([DOUBT], {}) == (
        "A second look. Delete and redraw the cat here with a rough contour (a quick polygon). Leave what is right."
    )


@pytest.mark.parametrize(
    ("drawn_with", "offered", "ending"),
    [
        ("clicks", None, "try a box."),
        ("box", None, "correct it with clicks or try a rough contour."),
        ("contour", None, "try a polygon."),
        ("box", ["box", "polygon"], "try a polygon."),
        ("box", ["box"], "draw it again."),
    ],
)
def test_the_warning_names_the_next_tool_that_the_project_has(drawn_with, offered, ending):
    adviser = Adviser(SETTINGS, offered)
    assert adviser.on_low_confidence(0.5, drawn_with).endswith(ending)
    assert adviser.on_low_confidence(0.8, drawn_with) is None
