"""`suffice prelabel` to a file. tests/label_studio/files/test_import.py puts such files into a real server."""

import io
import json
import shutil
from pathlib import Path

import numpy as np
import PIL.Image
import pytest

import suffice
from suffice.imaging.images import decode_image, for_browser
from suffice.net.fetch import fetch
from suffice.prelabel import listing
from suffice.segment import EngineSpec
from suffice_label_studio.files import task_files
from tests.label_studio.helpers import (
    FLOWER_BOX,
    SAM_CONFIG,
    TEAM_CONFIG,
    advice_in,
    class_of,
    is_the_flower,
    masks_in,
    region,
)
from tests.support.detections import FLOWER, results_of, tasks_in, write_coco
from tests.support.models import Filler, install_engine
from tests.support.web import stand_in


def prelabel(run, source, *flags, **options):
    return run("prelabel", source, "-o", "tasks.json", *flags, **options)


@pytest.fixture
def site(photos):
    """Serves /flower.jpg and the like. Gives its address and the requests that it saw."""

    def answer(path):
        photo = photos.get(Path(path.partition("?")[0]).stem)
        return (200, {}, photo.read_bytes()) if photo else (404, {}, b"")

    with stand_in(answer) as served:
        yield served


def test_boxes_become_masks_and_only_the_doubtful_task_needs_a_person(run, photos):
    figures = json.loads(prelabel(run, write_coco(photos), "--json").out)
    assert [figures[name] for name in ("masks", "doubtful", "queued", "settled")] == [3, 1, 1, 2]

    mixed, sure, empty = tasks = tasks_in()
    columns = [[task["data"][name] for name in ("file", "rank", "annotators", "doubtful")] for task in tasks]
    assert columns == [["mixed.jpg", 1, 1, 1], ["sure.jpg", 2, 0, 0], ["empty.jpg", 3, 0, 0]]
    flower, other = masks_in(results_of(mixed))
    assert is_the_flower(flower) and (class_of(flower), class_of(other)) == ("plant", "Spoon & fork")
    assert other["meta"]["text"][0].startswith("Doubtful") and other["score"] == mixed["data"]["confidence"]
    assert advice_in(results_of(mixed)).startswith("Doubtful masks: 1 of 2")
    assert sure["data"]["tool"] == "none" and not masks_in(results_of(empty))
    assert not any("annotations" in task for task in tasks)
    assert fetch(sure["data"]["image"]) == photos["flower"].read_bytes()

    run("prelabel", "tasks.json", "-o", "again.json")
    assert tasks_in("again.json") == tasks


def test_stored_masks_serve_until_the_engine_has_a_new_version(run, photos, monkeypatch, tmp_path):
    monkeypatch.setenv("SUFFICE_HOME", str(tmp_path / "home"))
    source = write_coco(photos)

    def confidences(version, confidence):
        install_engine(monkeypatch, "filler", EngineSpec(build=lambda _: Filler(confidence), version=version))
        prelabel(run, source, "--engine", "filler")
        return {mask["score"] for task in tasks_in() for mask in masks_in(results_of(task))}

    assert confidences(1, 0.91) == {0.91}
    assert confidences(1, 0.92) == {0.91}
    assert confidences(2, 0.92) == {0.92}


def test_boxes_follow_a_scaled_or_turned_image_and_a_mismatch_is_named(run, photos):
    entries = [("small.png", 640, 427), ("turned.jpg", 640, 427), ("raw.jpg", 427, 640), ("gone.jpg", 9, 9)]
    images = [{"id": n, "file_name": n, "width": width, "height": height} for n, width, height in entries]
    boxes = [{"image_id": name, "category_id": 5, "bbox": FLOWER} for name, *_ in entries]
    boxes += [boxes[0] | {"id": 77, "bbox": [700, 0, 9, 9]}, boxes[0] | {"iscrowd": 1}]
    source, flower = write_coco(photos, images=images, annotations=boxes), PIL.Image.open(photos["flower"])
    (exif := PIL.Image.Exif())[0x0112] = 6
    flower.resize((320, 214)).save("set/images/small.png")
    for name in "turned.jpg", "raw.jpg":
        flower.transpose(PIL.Image.ROTATE_90).save(f"set/images/{name}", exif=exif, quality=95)

    outcome = prelabel(run, source)
    masks = {task["data"]["file"]: masks_in(results_of(task)) for task in tasks_in()}
    (small,), (turned,) = masks.pop("small.png"), masks.pop("turned.jpg")
    assert not masks and is_the_flower(turned) and small["original_width"] == 320
    assert small["meta"]["made"]["extent"] == pytest.approx(turned["meta"]["made"]["extent"], abs=2)
    for warning in "raw.jpg is 640 x 427 upright", "gone.jpg is not in", "77 encloses no pixel", "Crowd":
        assert warning in outcome.err
    assert "Left out: 2 tasks" in outcome.out


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"annotations": [{"image_id": 8, "bbox": FLOWER}]}, "annotations.0: there is no image with the id 8"),
        ({"annotations": [{"image_id": 1, "category_id": 2, "bbox": FLOWER}]}, "no category with the id 2"),
        ({"annotations": [{"image_id": 1, "category_id": 5, "bbox": [1, 2]}]}, "bbox must be"),
        ({"images": [{"id": 1, "file_name": "a"}] * 2}, "the same id"),
        ({"categories": [{"id": 5, "name": " "}]}, "a class needs a name"),
        ({"images": [{"id": 1}]}, "At images.0.file_name"),
        ({"images": [], "annotations": []}, "lists no images"),
    ],
)
def test_a_bad_coco_file_is_refused(run, photos, changes, message):
    assert message in prelabel(run, write_coco(photos, **changes), check=False).refusal


def test_a_config_decides_the_tags_and_must_have_the_classes(run, photos):
    Path("team.xml").write_text(TEAM_CONFIG)
    prelabel(run, write_coco(photos), "--config", "team.xml", "--url-prefix", "s3://bucket/my set")
    first = tasks_in()[0]
    assert first["data"]["picture"] == "s3://bucket/my set/mixed.jpg" and not Path("tasks.config.xml").exists()
    assert [(each["from_name"], class_of(each)) for each in results_of(first)] == [
        ("outline", "Plant"),
        ("outline", "Spoon & fork"),
    ]
    Path("team.xml").write_text(SAM_CONFIG)
    refusal = prelabel(run, "set/boxes.json", "--config", "team.xml", check=False).refusal
    assert "lack the classes 'Spoon & fork', 'plant'" in refusal


def test_a_folder_with_a_budget_has_the_plan_that_plan_makes(run, photos, monkeypatch):
    Path("photos/sub").mkdir(parents=True)
    for photo, name in ("flower", "sub/Blüte #1.JPG"), ("coins", "coins.png"), ("rocket", "rocket.jpg"):
        shutil.copy(photos[photo], f"photos/{name}")
    flags = "--budget", "90s", "--annotators", "3"
    run("plan", "photos", "-o", "plan.csv", *flags)
    monkeypatch.setattr(task_files, "LARGEST_FILE", 1100)
    outcome = prelabel(run, "photos", *flags, "--url-prefix", "/data/local-files/?d=photos")

    assert "Import tasks.json, then tasks-2.json." in outcome.out and "A file cannot withhold" in outcome.out
    data = [task["data"] for task in tasks_in() + tasks_in("tasks-2.json")]
    rows = ["{file},{rank},{tool},{annotators},{seconds:g}".format(**each) for each in data]
    assert rows == Path("plan.csv").read_text().splitlines()[1:] and max(each["annotators"] for each in data) > 1
    assert "/data/local-files/?d=photos/sub/Bl%C3%BCte%20%231.JPG" in [each["image"] for each in data]

    monkeypatch.setattr(listing, "MOST_COPIED", 1000)
    assert "--url-prefix" in prelabel(run, "photos", check=False).refusal


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF"])
def test_a_copy_shows_upright_even_where_a_browser_ignores_orientation(kind, orientation):
    pixels = np.zeros((32, 48, 3), np.uint8)
    pixels[:16, :16] = 255
    (exif := PIL.Image.Exif())[0x0112] = orientation
    PIL.Image.fromarray(pixels).save(file := io.BytesIO(), kind, exif=exif)
    upright = decode_image(file.getvalue())
    corner = [(0, 0), (0, -1), (-1, -1), (-1, 0), (0, 0), (0, -1), (-1, -1), (-1, 0)][orientation - 1]
    assert upright.shape[:2] == ((32, 48) if orientation < 5 else (48, 32)) and upright[corner].min() > 200

    copy = PIL.Image.open(io.BytesIO(fetch(for_browser(file.getvalue()))))
    assert copy.format != "TIFF" and (kind == "JPEG" or np.array_equal(copy.convert("RGB"), upright))


def test_sixteen_bits_are_copied_as_the_models_see_them():
    PIL.Image.fromarray(np.array([[1000, 2000, 4000]], np.uint16)).save("deep.png")
    copy = PIL.Image.open(io.BytesIO(fetch(for_browser(Path("deep.png").read_bytes()))))
    assert np.array_equal(copy, suffice.load_image("deep.png"))


def test_a_list_of_urls_is_fetched_once_and_signatures_stay_out_of_messages(run, site):
    url, seen = site
    lines = f"\ufeff# March\r\n{url}/flower.jpg?sig=secret\r\n\r\n {url}/rocket.jpg \r\n{url}/gone.jpg?sig=secret\r\n"
    Path("urls.txt").write_bytes(lines.encode())
    outcome = prelabel(run, "urls.txt")
    assert {task["data"]["image"] for task in tasks_in()} == {f"{url}/flower.jpg?sig=secret", f"{url}/rocket.jpg"}
    assert "gone.jpg (line 5) cannot be fetched" in outcome.err and "secret" not in outcome.err + outcome.out

    seen.clear()
    prelabel(run, "urls.txt")
    assert [path for path, _ in seen] == ["/gone.jpg?sig=secret"]
    assert f"{url}/rocket.jpg," in run("forecast", "urls.txt").out


def test_a_table_of_tasks_keeps_the_teams_columns(run, site, photos):
    shutil.copy(photos["rocket"], "local.jpg")
    Path("in.csv").write_text(f"Batch 4\nTool;Image;tool-id;rank\nsaw;{site[0]}/flower.jpg;007;b\n;local.jpg;;a\n")
    prelabel(run, "in.csv")
    remote, local = sorted((task["data"] for task in tasks_in()), key=lambda data: "file" in data)
    assert remote.items() >= {"Tool": "saw", "image": f"{site[0]}/flower.jpg", "tool-id": "007", "rank": "b"}.items()
    assert {remote["suffice_rank"], local["suffice_rank"]} == {1, 2} and remote["tool"] == "box"
    assert local["file"] == "local.jpg" and local["image"].startswith("data:image/jpeg")


def test_a_tasks_file_keeps_its_work_and_its_boxes_get_masks(run, site):
    box = region("rectanglelabels", "tag3", FLOWER_BOX | {"rectanglelabels": ["Flower"]}, to="image")
    data, detected = {"image": f"{site[0]}/flower.jpg"}, [{"model_version": "detector", "result": [box]}]
    done = {"data": data | {"n": 2}, "annotations": [{"result": [box], "lead_time": 9}], "predictions": [4]}
    Path("in.json").write_text(json.dumps([{"data": data, "predictions": detected, "meta": {"a": 1}}, done, data]))
    assert "--project or --config" in prelabel(run, "in.json", check=False).refusal

    Path("team.xml").write_text(SAM_CONFIG)
    prelabel(run, "in.json", "--config", "team.xml")
    bare, boxed, answered = tasks_in()
    assert boxed["predictions"][0] == detected[0] and boxed["meta"] == {"a": 1} and box in results_of(boxed)
    assert answered["annotations"] == done["annotations"] and len(answered["predictions"]) == 1
    assert all(is_the_flower(*masks_in(results_of(task))) for task in (boxed, answered)) and results_of(bare) == []


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("urls.txt", "http://127.0.0.1/a.jpg\nb.jpg", "line 2: 'b.jpg' is not a URL"),
        ("urls.txt", "http://127.0.0.1/a.jpg\nhttp://127.0.0.1/a.jpg", "line 2 repeats line 1"),
        ("urls.txt", "", "lists no URLs"),
        ("in.json", "[{", "is not JSON"),
        ("in.json", "[]", "lists no images"),
        ("in.json", "[3]", "task 1 is not an object"),
        ("in.json", '[{"text": "a"}]', "task 1 has no image in $image"),
        ("in.json", '[{"image": "a.jpg"}]', "give their folder with --images"),
        ("in.json", '[{"data": {"image": "a.jpg"}, "predictions": 3}]', "task 1"),
        ("in.json", '[{"image": "../a.jpg"}]', "give their folder with --images"),
        ("in.csv", "image\n/a.jpg", "give their folder with --images"),
        ("in.csv", "text\na", "no header line with a column for the image"),
        ("in.csv", "image,n\n,1", "line 2: image is empty"),
    ],
)
def test_a_bad_source_is_refused_with_its_place(run, name, text, message):
    Path(name).write_text(text)
    assert message in prelabel(run, name, check=False).refusal
    assert not Path("tasks.json").exists()


def test_mistakes_in_the_flags_are_named(run, copies):
    copies("coins")
    assert "Give -o" in run("prelabel", ".", check=False).refusal
    assert "--apply` pre-labels them" in prelabel(run, "label-studio:3", check=False).refusal
    assert "overwrite its source" in prelabel(run, "tasks.json", check=False).refusal
    assert "--url-prefix is an address" in prelabel(run, ".", "--url-prefix", "images", check=False).refusal


def test_a_coco_file_reaches_no_image_outside_its_folders(run, photos):
    for name in photos["flower"], shutil.copy(photos["flower"], "beside.jpg"), "../../beside.jpg":
        path = write_coco(photos, images=[{"id": 1, "file_name": str(name)}], annotations=[])
        assert "No image could be read" in prelabel(run, path, "--images", "set/images", check=False).refusal


def test_tiffs_that_the_server_will_serve_are_warned_of(run, photos):
    PIL.Image.open(photos["coins"]).save("coins.tif")
    assert "browsers show no TIFF" in prelabel(run, "coins.tif", "--url-prefix", "/data/local-files/?d=").err
