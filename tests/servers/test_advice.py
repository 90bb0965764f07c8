import pytest

from suffice.domain.forecasts import Forecast
from suffice.domain.tasks import Doubt
from suffice.servers.advice import Advice, Adviser
from suffice.settings import Settings

SETTINGS = Settings(low_confidence=0.8)
WITH_SCORES = Adviser(SETTINGS, scores_shown="in the list of regions")
DOUBT = Doubt("a", "cat", 0.412, "box", "contour")


def test_the_sentences_are_those_that_released_queues_hold():
    assert WITH_SCORES.on_image(Forecast(0.1, {}), "box").text == "Use a box. Ambiguity 0.10."
    assert WITH_SCORES.on_image(Forecast(0.99, {}), "contour").text == (
        "Use a rough contour. Ambiguity 0.99: people may differ here, so draw the main object as you see it."
    )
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
        "A second look. Correct the cat here with clicks: Ctrl-click on what is missing, and Ctrl-Alt-click on what is "
        "too much. Delete and redraw the dog here with a polygon. Check the cup here: delete what is no object, and "
        "correct the class. Leave what is right."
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
