import csv
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from suffice.domain.tasks import Task
from suffice.sources.forecasts import format_forecasts, read_forecasts
from tests.support.plans import forecast_of
from tests.support.scenes import scene, write_coco

CLEAN = """image,ambiguity,p_box,p_contour,tool
hard.jpg,0.1,0.05,0.1,polygon
café.jpg,0.9,0.95,0.96,box
easy.jpg,0.1,0.9,0.92,box
"""
PLAN = """image,rank,tool,annotators,seconds
easy.jpg,1,box,1,7
café.jpg,2,box,3,21
hard.jpg,3,polygon,1,54
"""


def plan(run, text, *arguments, **options):
    Path("forecasts.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return run("plan", "forecasts.csv", "-o", "plan.csv", *arguments, **options)


def test_the_plan_and_its_summary(run):
    summary = plan(run, CLEAN, "--budget", "0.85usd", "--hourly-rate", "36", "--annotators", "3").out
    assert Path("plan.csv").read_text() == PLAN
    assert summary.splitlines() == [
        "Nothing here is measured on your team. Allow for 0.5 to 1.9 times the cost.",
        "Assumed: 7 s a box, 20 s a contour, 54 s a polygon, 3 s a click; masks as good as forecast, and "
        "exact polygons.",
        "Where the file has no iou_box or iou_contour, IoU is estimated from the chance, taken to be that of grabcut "
        "reaching 0.85.",
        "To measure these on your own work, plan a project with --pilot 3.",
        "",
        "Budget         1m 25s (0.85 USD)",
        "Planned        1m 22s (0.82 USD)",
        "Left over      3s (0.03 USD)",
        "Tasks          3: 3 queued",
        "Tools          2 by box, 1 by polygon",
        "Annotators     up to 3 on 1 task where people may disagree, otherwise 1",
        "Quality        mean IoU 0.955; 95% of the new masks good enough (forecasts)",
        "Optimality     proven within 0.1685% of the best",
    ]


def test_the_summary_says_what_a_small_budget_or_team_leaves_out(run):
    summary = plan(run, CLEAN, "--budget", "15s").out
    assert "leaves out 1 task. Covering every task with the quickest tool takes 21s." in summary
    assert "the team size is 1; see --annotators" in summary


@pytest.mark.parametrize("cells", [1, 7, 10])
def test_a_table_that_is_read_in_blocks_gives_the_same_plan(run, monkeypatch, cells):
    whole = plan(run, CLEAN, "--budget", "1m", "--json").out
    monkeypatch.setattr("suffice.sources.table.BLOCK", cells)
    assert plan(run, CLEAN, "--budget", "1m", "--json").out == whole


def test_a_budget_too_large_is_not_spent(run):
    assert "so 99h 57m 18s stays unspent" in plan(run, CLEAN, "--budget", "100h").out


def test_a_target_names_its_budget_and_that_budget_reaches_it(run):
    quote = json.loads(plan(run, CLEAN, "--target-iou", "0.95", "--json").out)
    assert quote["budget_seconds"] == 68 and quote["expected_iou"] >= 0.95
    assert json.loads(plan(run, CLEAN, "--budget", "67s", "--json").out)["expected_iou"] < 0.95


def test_prices_and_pins_come_from_flags_the_table_and_a_file_of_overrides(run):
    Path("pins.csv").write_text("Image;Pin tool;Pin annotators;Contour seconds\neasy.jpg;Contour;2;12,5\n")
    text = CLEAN.replace(",tool", ",tool,pin_annotators").replace(",polygon", ",polygon,0")
    flags = "--overrides", "pins.csv", "--tool", "box", "--box-seconds", "3", "--annotators", "2"
    plan(run, text, "--budget", "1h", *flags)
    assert Path("plan.csv").read_text().splitlines()[1:] == [
        "café.jpg,1,box,2,6",
        "easy.jpg,2,contour,2,25",
        "hard.jpg,3,box,0,0",
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("image,pin_tool\neasy.png,box", "line 2: there is no image 'easy.png'"),
        (
            "image,pin_tool\neasy.jpg,brush",
            "line 2: pin_tool is 'brush'. Write check, clicks, box, contour or polygon.",
        ),
        ("image,pin_annotators\neasy.jpg,1.5", "not a whole number"),
        ('image,box_seconds\neasy.jpg,"1,200"', "is unclear"),
        ("image,box_seconds\neasy.jpg,0", "not a number from 0.01"),
        ("image,tool\neasy.jpg,box", "has none of the columns"),
    ],
)
def test_bad_overrides_are_refused(run, text, message):
    Path("pins.csv").write_text(text)
    assert message in plan(run, CLEAN, "--budget", "1h", "--overrides", "pins.csv", check=False).refusal


def test_an_objects_column_prices_each_task(run):
    text = "image,ambiguity,p_box,p_contour,objects\na,0,1,1,10\nb,0,1,1,\n"
    figures = json.loads(plan(run, text, "--budget", "1h", "--kind", "instances", "--json").out)
    assert figures["planned_seconds"] == (5 + 70) + (5 + 7)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace("0.", "0,"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("0.9,", "90%,"),
        "sep=;\r" + CLEAN.replace(",", ";").replace("\n", "\r"),
        CLEAN.replace("easy.jpg", "\ufeff" + CLEAN.splitlines()[0] + "\neasy.jpg"),
        "Forecasts, March\n\n" + CLEAN.replace("image,ambiguity,p_box", "Image,AMBIGUITY,P Box") + ",,,,\n\n",
        "".join(",".join(["x", *reversed(line.split(","))]) + "\n" for line in CLEAN.splitlines()),
    ],
)
def test_a_table_that_went_through_a_spreadsheet_gives_the_same_plan(run, text):
    plan(run, text, "--budget", "85s", "--annotators", "3")
    assert Path("plan.csv").read_text() == PLAN


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("0.95", "95"), "line 3: p_box is '95', not a number from 0 to 1"),
        (CLEAN.replace("0.95", "nan"), "line 3: p_box is 'nan'"),
        (CLEAN.replace("0.95", ""), "line 3: p_box is empty"),
        (CLEAN.replace("0.", "0,"), "line 2 has more cells than the header"),
        (CLEAN.replace("easy", "hard"), "line 4: 'hard.jpg' is listed twice"),
        (CLEAN.replace("0.96,box", '0.96,"box'), "a quotation mark after line 2 is never closed"),
        (CLEAN.replace("tool", "p_box"), "two columns are called p_box"),
        (CLEAN.replace("p_box", "box"), "no header line with the columns"),
        (CLEAN.splitlines()[0], "lists no images"),
        (CLEAN.encode("cp1252"), "Save it as CSV UTF-8"),
    ],
)
def test_a_bad_table_is_refused_with_its_line(run, text, message):
    assert message in plan(run, text, "--budget", "1h", check=False).refusal
    assert not Path("plan.csv").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--budget", "120"], "unclear"),
        (["--budget", "1h", "--apply"], "--apply needs a project"),
        (["--budget", "1h", "--annotators", "0"], "annotators = 0"),
        (["--budget", "1h", "-o", "forecasts.csv"], "overwrite its source"),
        (["--budget", "1h", "--report", "plan.csv"], "name the same file"),
        ([], "Give either --budget"),
        (["--budget", "1h", "--target-iou", "0.9"], "Give either --budget"),
        (["--target-iou", "90"], "at most at 1"),
        (["--budget", "1h", "--strategy", "best"], "'joint', 'tools' or 'redundancy'"),
        (["--budget", "1h", "--strategy", "redundancy"], "at least two people"),
        (["--budget", "1h", "--strategy", "redundancy", "--kind", "instances"], "not for instances"),
        (["--budget", "1h", "--tool", "brush"], "no tool called 'brush'"),
    ],
)
def test_mistakes_are_named(run, arguments, message):
    assert message in plan(run, CLEAN, *arguments, check=False).refusal


@given(st.text("=+-@'\",; \t\r\naé", min_size=1).map(lambda text: text + ".jpg"))
def test_names_never_become_formulas_and_read_back_unchanged(tmp_path_factory, name):
    path = tmp_path_factory.getbasetemp() / "names.csv"
    forecasts = {Task(name, name, name): forecast_of(0.25, 0.5, 0.75)}
    path.write_bytes(format_forecasts(forecasts).encode())
    assert read_forecasts(path)[0].names == [name]
    with path.open(newline="") as file:
        assert list(csv.reader(file))[1][0][0] not in "=+-@\t\r"


def test_examples_show_how_many_objects_an_image_holds(run, photos):
    finished = [scene(photos, number) for number in range(3)]
    flags = "--kind", "instances", "--target-iou", 0.1, "--json"
    assert json.loads(plan(run, CLEAN, *flags).out)["is_per_object"]
    found = json.loads(plan(run, CLEAN, *flags, "--examples", write_coco(finished, "finished.json")).out)
    assert not found["is_per_object"]
    assert found["planned_seconds"] == pytest.approx(3 * 5 + 7 * sum(len(each.objects) for each in finished))
