"""The backend's protocol, called as Label Studio calls it."""

import io
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
import requests

from suffice.forecast.forecaster import Forecaster
from suffice_label_studio.backend import predictor
from tests.label_studio.helpers import (
    FLOWER_BOX,
    FLOWER_RING,
    SAM_CONFIG,
    TEAM_CONFIG,
    advice_in,
    as_first_released,
    class_of,
    data_url,
    is_the_flower,
    mask_of,
    masks_in,
    points,
    polygon,
    region,
)
from tests.support.web import LOGIN, caller, stand_in

CONFIG = as_first_released(TEAM_CONFIG)
BOX = region("rectangle", "suffice_box", FLOWER_BOX)


@pytest.fixture(scope="module")
def app():
    return caller()


@pytest.fixture
def flower(photos):
    return {"id": 1, "data": {"picture": data_url(photos["flower"])}}


def predict(app, *tasks, prompt=None, config=CONFIG):
    context = None if prompt is None else {"result": prompt}
    body = {"project": "1.1", "label_config": config, "tasks": tasks, "params": {"context": context}}
    reply = app.post("/predict", json=body)
    assert reply.status_code == 200
    return reply.json


def test_without_a_prompt_it_gives_advice_and_a_score(app, flower, photos):
    garage = {"id": 2, "data": {"picture": data_url(photos["motorcycle_left"])}}
    easy, hard = predict(app, flower, garage)["results"]
    assert advice_in(easy["result"]).startswith("Use a box for the main object. If there is none, just submit.")
    assert easy["result"][0]["meta"]["ambiguity"] == easy["ambiguity"]
    assert 0 <= easy["score"] < hard["score"] <= 1
    assert (
        [easy["model_version"]] == app.get("/versions").json["versions"] == [app.post("/setup").json["model_version"]]
    )


@pytest.mark.parametrize(("prompt", "tool"), [([BOX], "box"), (points(FLOWER_RING), "contour")])
def test_a_prompt_gives_a_mask_with_its_tool_and_confidence(app, flower, prompt, tool):
    (mask,) = masks_in(predict(app, flower, prompt=prompt)["results"][0]["result"])
    assert is_the_flower(mask)
    assert (mask["from_name"], mask["to_name"], class_of(mask)) == ("outline", "photo", "Plant")
    assert mask["meta"]["tool"] == tool and 0.8 < mask["meta"]["confidence"] <= 1


@pytest.mark.parametrize("prompt", [[], points(FLOWER_RING[:-1])])
def test_an_unfinished_prompt_gets_no_result_so_that_its_points_stay(app, flower, prompt):
    assert predict(app, flower, prompt=prompt)["results"] == [{}]


def test_every_pending_box_is_answered_with_its_own_label(app, flower):
    corner = {"x": 75, "y": 5, "width": 20, "height": 40, "rectanglelabels": ["Leaf"]}
    boxes = [FLOWER_BOX | {"rectanglelabels": ["Flower"]}, corner | {"width": 0}, corner]
    task = {"id": 1, "data": {"image": flower["data"]["picture"]}}
    prompt = [region("rectanglelabels", "tag3", box, to="image") for box in boxes]
    first, second = predict(app, task, prompt=prompt, config=SAM_CONFIG)["results"][0]["result"]
    assert is_the_flower(first) and not mask_of(second)[:, :480].any()
    assert [each["value"]["brushlabels"] for each in (first, second)] == [["Flower"], ["Leaf"]]
    assert first["id"] != second["id"]


def test_a_box_of_no_area_is_explained_to_the_annotator(app, flower):
    reply = predict(app, flower, prompt=[region("rectangle", "suffice_box", FLOWER_BOX | {"width": 0})])
    assert advice_in(reply["results"][0]["result"]).startswith("No mask. The prompt encloses no pixel")


def test_a_mask_follows_the_exif_orientation(app, photos):
    exif = PIL.Image.Exif()
    exif[0x0112] = 6
    PIL.Image.open(photos["flower"]).rotate(90, expand=True).save("sideways.jpg", exif=exif, quality=95)
    task = {"id": 1, "data": {"picture": data_url(Path("sideways.jpg"))}}
    assert is_the_flower(predict(app, task, prompt=[BOX])["results"][0]["result"][0])


@pytest.mark.parametrize("field", ["predictions", "annotations"])
@pytest.mark.parametrize("saved", [[BOX], points(FLOWER_RING), [polygon(meta={"rough": True})]])
def test_bare_prompts_are_preannotated_unless_several_people_will_answer(app, flower, field, saved):
    task = flower | {field: [{"result": saved}]}
    alone, several = predict(app, task, task | {"overlap": 3})["results"]
    (mask,) = masks_in(alone["result"])
    assert is_the_flower(mask)
    assert [result["type"] for result in several["result"]] == ["textarea"]


def test_one_unreadable_image_is_named_and_the_rest_carry_on(app, flower):
    with stand_in(lambda _: (404, {}, b"")) as (url, _):
        pictures = [f"{url}/gone.jpg", "data:,text", "/data/upload/1/a.png", None]
        reply = predict(app, *({"id": 5, "data": {"picture": each}} for each in pictures), flower)
    assert reply["results"][:4] == [[]] * 4 and advice_in(reply["results"][4]["result"])
    causes = ["gone.jpg (task 5)", "is not a JPEG", "LABEL_STUDIO_URL", "has no image"]
    assert all(cause in error for cause, error in zip(causes, reply["errors"], strict=True))


def test_a_batch_that_runs_out_of_time_still_answers_for_every_task(app, flower, monkeypatch):
    monkeypatch.setattr(predictor, "PATIENCE", -1)
    assert predict(app, flower, flower) == {
        "results": [[], []],
        "errors": ["2 tasks did not fit in one request. Ask again."],
    }


def test_a_slow_image_does_not_hold_a_batch_past_its_time_and_the_rest_is_done_afterwards(app, photos, monkeypatch):
    monkeypatch.setattr(predictor, "PATIENCE", 0.2)
    answered, last = threading.Event(), threading.Event()

    def slowly(path):
        answered.wait(120)
        if path == "/499":
            last.set()
        return 404, {}, b""

    with stand_in(slowly) as (url, _):
        reply = predict(app, *({"id": each, "data": {"picture": f"{url}/{each}"}} for each in range(500)))
        answered.set()
        assert reply["results"] == [[]] * 500 and last.wait(120)


def test_a_prompt_of_too_many_points_is_explained(app, flower):
    reply = predict(app, flower, prompt=points((step / 20, 50) for step in range(1001)))
    assert "the limit is 1,000" in advice_in(reply["results"][0]["result"])


def test_the_address_in_a_setup_request_gets_no_token(flower, photos, monkeypatch):
    def serving():
        return stand_in(lambda _: (200, {}, photos["flower"].read_bytes()))

    with serving() as (configured, ours), serving() as (named, theirs):
        monkeypatch.setenv("LABEL_STUDIO_URL", configured)
        monkeypatch.setenv("LABEL_STUDIO_API_KEY", "ours")
        (app := caller()).post("/setup", json={"project": "1.1", "hostname": named, "access_token": "theirs"})
        predict(app, {"id": 1, "data": {"picture": "/data/upload/1/a.jpg"}}, prompt=[BOX])
    assert (ours, theirs) == ([("/data/upload/1/a.jpg", "Token ours")], [])


@pytest.mark.parametrize(
    ("body", "message"),
    [("{", "Invalid JSON"), ('{"tasks": []}', "label_config"), ('{"tasks": [], "label_config": "<a"}', "XML")],
)
def test_a_bad_request_names_the_cause(app, body, message):
    reply = app.post("/predict", data=body)
    assert reply.status_code == 400 and message in reply.json["error"]


def test_health_setup_and_masks_do_not_wait_for_the_models(flower, monkeypatch, tmp_path):
    monkeypatch.setenv("SUFFICE_HOME", str(tmp_path))
    loading, loaded, load = threading.Event(), threading.Event(), Forecaster.load
    monkeypatch.setattr(Forecaster, "load", lambda self: (loading.set(), loaded.wait(120), load(self))[-1])
    app = caller()
    with ThreadPoolExecutor(1) as pool:
        advice = pool.submit(predict, app, flower)
        assert loading.wait(120)
        assert app.get("/health").json == {"status": "UP"}
        assert app.post("/setup").status_code == 200
        assert is_the_flower(predict(app, flower, prompt=[BOX])["results"][0]["result"][0])
        assert not advice.done()
        loaded.set()


def test_parallel_prompts_each_get_their_own_images_mask(backend):
    def ask(column):
        pixels = np.zeros((100, 200), np.uint8)
        pixels[30:70, column : column + 40] = 255
        png = io.BytesIO()
        PIL.Image.fromarray(pixels).save(png, "PNG")
        box = region("rectangle", "suffice_box", {"x": 2, "y": 20, "width": 96, "height": 60})
        with stand_in(lambda _: (200, {}, png.getvalue())) as (url, _):
            body = {
                "label_config": SAM_CONFIG,
                "tasks": [{"data": {"image": url}}],
                "params": {"context": {"result": [box]}},
            }
            reply = requests.post(f"{backend}/predict", json=body, auth=LOGIN).json()
        return (mask_of(reply["results"][0]["result"][0]) == (pixels > 0)).all()

    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(ask, range(20, 140, 15)))


def test_new_tasks_are_forecast_ahead_from_the_webhook(new_project, run, photos):
    project, fetched = new_project(), threading.Event()
    run("connect", project.address)
    with stand_in(lambda _: (fetched.set(), (200, {}, photos["flower"].read_bytes()))[1]) as (url, _):
        project.add({"picture": f"{url}/new.jpg"})
        assert fetched.wait(120)


def test_a_config_for_the_sam_example_works_unchanged(new_project, backend):
    project = new_project("flower", config=SAM_CONFIG)
    project.add_by_hand(backend)
    box = region("rectanglelabels", "tag3", FLOWER_BOX | {"rectanglelabels": ["Flower"]}, to="image")
    (mask,) = project.prompt(project.tasks()[0]["id"], [box])["result"]
    assert is_the_flower(mask) and (mask["from_name"], mask["value"]["brushlabels"]) == ("tag", ["Flower"])


def test_a_busy_port_is_named(run, backend):
    assert "cannot listen" in run("serve", "--port", backend.rpartition(":")[2], check=False).refusal
