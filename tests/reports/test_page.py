"""The plan's page, in a browser."""

import csv
import json
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect

from suffice.domain.budget import parse_budget
from tests.support.pages import require_usable, rows_of

HOSTILE = "<img src=x onerror=alert(1)> & {{ 7 }} $a$.jpg"


@pytest.fixture
def opened(browser):
    """Opens a page with the network off, and insists that it asks for nothing else."""
    context, asked = browser.new_context(offline=True), []

    def opened(path):
        page = context.new_page()
        page.on("request", lambda request: asked.append(request.url))
        page.goto(Path(path).resolve().as_uri())
        return page

    yield opened
    context.close()
    assert len([url for url in asked if not url.startswith("data:")]) == 1


def write_forecasts(*rows):
    with Path("<b>set.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("image", "ambiguity", "p_box", "p_contour", "iou_box", "iou_contour"), *rows])
    return "<b>set.csv"


def test_the_page_compares_shows_and_keeps_names_as_text(run, photos, opened):
    Path("pictures").mkdir()
    shutil.copy(photos["flower"], Path("pictures", HOSTILE))
    shutil.copy(photos["coffee"], "pictures/cup.png")
    shutil.copy(photos["rocket"], "private.jpg")
    rows = (HOSTILE, 0.9, 0.9, 0.9, 0.9, 0.9), ("cup.png", 0, 0.1, 0.2, 0.5, 0.6), ("../private.jpg", 0.3, *[0.7] * 4)
    flags = "--budget", "0.7usd", "--hourly-rate", "36", "--report", "plan.html", "--images", "pictures", "--json"
    figures = json.loads(run("plan", write_forecasts(*rows), *flags).out)

    page = opened("plan.html")
    assert page.inner_text("h1") == "Annotation plan: <b>set.csv"
    assert rows_of(page.locator("#usual-ways")) == [
        ["This plan", "1m 9s (0.69 USD)", f"{figures['expected_iou']:.3f}", "57%", "73%"],
        ["All boxes", "21s (0.21 USD)", "0.700", "57%", "73%"],
        ["All polygons", "2m 42s (1.62 USD)", "1.000", "100%", "73%"],
        ["Three annotators, all polygons", "8m 6s (4.86 USD)", "1.000", "100%", "88%"],
    ]
    ambiguous, hard = (each.locator("bdi").all_inner_texts() for each in page.locator(".gallery").all())
    assert ambiguous == hard[::-1] == [HOSTILE, "../private.jpg", "cup.png"]
    widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
    assert len(widths) == 4 and min(widths) > 100  # twice the two images inside the folder
    assert "is a forecast" in page.inner_text(".notice")


@pytest.mark.parametrize("goal", [["--budget", "0s"], ["--target-iou", "0.9", "--kind", "instances"]])
def test_a_page_is_made_at_the_extremes_and_stays_small(run, opened, goal):
    source = write_forecasts(*((f"{row}.jpg", 0.5, row / 20_000, 0.5, "", "") for row in range(20_000)))
    run("plan", source, *goal, "--report", "plan.html")
    assert Path("plan.html").stat().st_size < 200_000
    assert "20,000" in opened("plan.html").inner_text("dl")


def varied_forecasts():
    rows = ((f"{row}.jpg", row % 10 / 10, row / 80, 0.7, 0.6 + row / 250, 0.9) for row in range(80))
    return write_forecasts(*rows)


def test_the_slider_answers_what_if_by_keyboard_and_less_money_never_looks_better(run, opened):
    source = varied_forecasts()

    def planned(budget, *flags):
        return json.loads(run("plan", source, "--budget", budget, "--annotators", 3, "--json", *flags).out)

    own = planned("20m", "--report", "plan.html")
    page = opened("plan.html")
    require_usable(page, "plan")
    answer = page.locator("output")
    expect(answer).to_have_text(f"20m covers every task, for a mean IoU of {own['expected_iou']:.3f}.")
    page.get_by_label("Try another budget").press("Home")
    expect(answer).to_have_text("0s withholds 80 tasks, for a mean IoU of 0.000.")
    for _ in range(6):
        page.keyboard.press("ArrowRight")
    half = planned("4m40s")
    expect(answer).to_have_text(
        f"4m 40s withholds {half['withheld']} tasks, for a mean IoU of {half['expected_iou']:.3f}."
    )
    assert half["withheld"] == 40 and half["expected_iou"] < 0.5

    table = rows_of(page.locator("#what-if"))
    ious = [float(row[2]) for row in table]
    assert len(table) >= 5 and ious == sorted(ious)
    for budget, _, iou, _ in table:
        assert planned(budget)["expected_iou"] == pytest.approx(float(iou), abs=0.01)


def test_the_costs_add_up_and_the_page_says_why_not_all_goes_into_masks(run, opened):
    run(
        "plan",
        varied_forecasts(),
        "--budget",
        "9.37usd",
        "--hourly-rate",
        17,
        "--annotators",
        3,
        "--report",
        "plan.html",
    )
    page = opened("plan.html")
    *parts, total = rows_of(page.locator("#costs"))

    def amounts(row):
        time, _, money = row[3].partition(" (")
        return (
            parse_budget(time, None).seconds,
            round(100 * float(money.split()[0])),
            int(row[1].strip("\N{EN DASH}") or 0),
        )

    assert "Further opinions" in [row[0] for row in parts]
    assert tuple(map(sum, zip(*map(amounts, parts), strict=True))) == amounts(total)
    assert "buys further opinions" in page.inner_text(".large")
    assert page.locator("#costs .assumed").first.inner_text() == "7"
