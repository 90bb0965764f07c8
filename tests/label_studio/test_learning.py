"""What Suffice learns from a project: its boxes, its finished annotations, and its judges' votes."""

import json
from pathlib import Path

import pytest

from suffice.datasets import read_examples
from suffice.imaging.shapes import Contour, fill, iou
from suffice_label_studio.results import formats
from suffice_label_studio.setup.judging import QUESTION
from tests.label_studio.helpers import FLOWER_BOX, FLOWER_RING, SAM_CONFIG, data_url, judging_project, polygon, region
from tests.support.discs import make_set

BOX = region("rectangle", "suffice_box", FLOWER_BOX)


def vote(choice):
    return [{"from_name": QUESTION, "to_name": "image", "type": "choices", "value": {"choices": [choice]}}]


def test_a_task_with_a_box_is_forecast_from_that_box(new_project, run, photos):
    project, data = new_project(), {"picture": data_url(photos["flower"])}
    foliage = region("rectangle", "suffice_box", {"x": 2, "y": 40, "width": 20, "height": 50})
    run("connect", project.address)
    project.add({"data": data}, *({"data": data, "predictions": [{"result": [each]}]} for each in (BOX, foliage)))
    untouched, flower, leaves = json.loads(run("forecast", project.address, "--json").out)
    assert untouched["ambiguity"] == flower["ambiguity"] == leaves["ambiguity"]
    assert untouched["iou_box"] != flower["iou_box"] and flower["p_box"] > 0.8 and leaves["p_box"] < 0.5

    run("connect", project.address, "--quality", "0.99")
    assert json.loads(run("forecast", project.address, "--json").out)[1]["p_box"] < flower["p_box"] - 0.2


def test_only_outlines_made_by_hand_are_truths_but_every_drawing_is_an_opinion(new_project, run, team):
    project = new_project("flower", "flower", "flower")
    run("connect", project.address)
    agreed, disputed, skipped = (task["id"] for task in project.tasks())
    team[0].submit(agreed, [polygon()])
    team[1].submit(agreed, [BOX])
    team[0].submit(disputed, [polygon(meta={"tool": "box", "confidence": 0.9})])
    team[1].submit(disputed, [region("rectangle", "suffice_box", {"x": 0, "y": 0, "width": 20, "height": 20})])
    team[0].submit(skipped, [polygon()], skip=True)

    examples = read_examples([project.address])
    marks = [each.load()[1] for each in examples]
    assert [each.has_mask for each in examples] == [True, False, False]
    assert [each.is_ambiguous(its) for each, its in zip(examples, marks, strict=True)] == [False, True, None]
    (truth,), *others = (each.truths for each in marks)
    assert others == [[], []]
    assert iou(truth.mask, fill(Contour([[(x * 6.4, y * 4.27) for x, y in FLOWER_RING]]), 427, 640)) > 0.999


@pytest.mark.usefixtures("short_training")
def test_a_projects_brush_masks_train_the_tool_models(new_project, run, photos):
    make_set(photos, 44)
    project, tasks = new_project(config=SAM_CONFIG), []
    for number, example in enumerate(read_examples(["data"])):
        value = formats.encode(example.load()[1].truths[0].mask, "brushlabels") | {"brushlabels": ["Leaf"]}
        result = region("brushlabels", "tag", value, "image", original_width=128, original_height=96)
        image = data_url(Path(f"data/discs/images/{example.id}.png"))
        tasks.append({"data": {"image": image, "number": number}, "annotations": [{"result": [result]}]})
    project.add(*tasks)
    outcome = run("train", project.address, "--json")
    assert "too few ambiguity labels" in outcome.err
    assert {each["model"]: each["replaced"] for each in json.loads(outcome.out)["models"]}["box"]


def test_five_people_judge_each_image_and_their_votes_meet_the_drawings(new_project, run, client, team):
    project = new_project("flower", "coffee")
    run("connect", project.address)
    flower, coffee = (task["id"] for task in project.tasks())
    for person, task in zip(team[:2] * 2, [flower, flower, coffee, coffee], strict=True):
        person.submit(task, [BOX])

    judging = judging_project(run, client, project.address)
    assert [task["overlap"] for task in judging.tasks()] == [5, 5]
    for person, on_flower in zip(team, ("Yes", "No", "Yes"), strict=True):
        while task := person.next_task(judging):
            person.submit(task["id"], vote(on_flower if task["data"]["image_id"] == str(flower) else "No"))
    for changed_mind in "No", "Yes":  # only the last vote of a judge counts
        team[0].submit(judging.tasks()[0]["id"], vote(changed_mind))

    said = run("judge", "read", judging.address, "-o", "votes.csv", "--drawings", project.address).out
    assert "6 votes settle 2 images, 1 as ambiguous" in said and "agree on 50% of 2 images" in said
    assert [each.judged for each in read_examples([project.address], Path("votes.csv"))] == [False, True]
    assert "not a judging project" in run("judge", "read", project.address, "-o", "x.csv", check=False).refusal
