"""`suffice export` and `evaluate predictions` on JSON exports. The plugin's tests use a server."""

import csv
import json
import os
import shutil
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
from hypothesis import given
from hypothesis.extra.numpy import arrays
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO

import suffice
from suffice.export import formats as writers
from suffice.imaging.patches import Patch
from suffice.imaging.shapes import Box, Contour, fill, iou
from suffice.sources import runs
from suffice_label_studio.results import formats
from tests.label_studio.helpers import FLOWER_BOX, FLOWER_RING, masks_in, points, region
from tests.support.detections import results_of, tasks_in, write_coco

SIZE = 427, 640
CAT, DOG = fill(Box(40, 40, 200, 200), *SIZE), fill(Box(300, 100, 640, 427), *SIZE)
RING = CAT & ~fill(Box(90, 90, 150, 150), *SIZE)


def drew(mask, label, kind="brushlabels"):
    return region(kind, kind, formats.encode(mask, kind) | {kind: [label]}, id=f"{label}{mask.sum()}")


def task(image, *answers, **more):
    """An answer is a list of results, or a whole annotation."""
    annotations = [each if isinstance(each, dict) else {"result": each} for each in answers]
    signed = [{"completed_by": number, **each} for number, each in enumerate(annotations, start=1)]
    return {"data": {"picture": image}, "annotations": signed, **more}


def export(run, tasks, *flags, output="coco.json", **options):
    Path("export.json").write_text(json.dumps(tasks), "utf-8-sig")
    return run("export", "export.json", "-o", output, *flags, **options)


def objects(path="coco.json"):
    """Each annotation, with its `mask`, `name` and `file` as pycocotools reads them."""
    coco = COCO(path)
    return [
        each
        | {"mask": coco.annToMask(each) > 0, "name": coco.cats[each["category_id"]]["name"]}
        | {"file": coco.imgs[each["image_id"]]["file_name"]}
        for each in coco.anns.values()
    ]


def rows(path):
    with Path(path).open(newline="") as file:
        return list(csv.DictReader(file))


@given(arrays(bool, (6, 5)).filter(np.any))
def test_run_lengths_are_those_of_pycocotools(mask):
    theirs = coco_mask.encode(np.asfortranarray(mask, np.uint8))["counts"].decode()
    assert runs.pack(runs.lengths(Patch.of(mask), 6, 5)) == theirs


def test_every_kind_of_outline_votes_and_skips_and_earlier_answers_do_not(run):
    outlines = [[drew(RING, "cat", kind)] for kind in ("brushlabels", "bitmasklabels", "polygonlabels")]
    wrong = {"result": [drew(DOG, "dog")]}
    answered = task(
        "/data/upload/3/0badf00d-a.jpg", wrong | {"completed_by": 2}, *outlines, wrong | {"was_cancelled": 1}
    )
    outcome = export(run, [answered, task("b.jpg"), task("c.jpg", wrong | {"was_cancelled": True})])

    (cat,) = objects()
    assert np.array_equal(cat["mask"], RING) and (cat["bbox"], cat["area"]) == ([40, 40, 160, 160], RING.sum())
    assert [cat[key] for key in ("file", "name", "support", "tool", "confidence")] == [
        "a.jpg",
        "cat",
        3,
        "polygon",
        None,
    ]
    assert "2 tasks without an answer" in outcome.out


def test_other_interpretations_are_kept_on_request_and_reported(run):
    tasks = [task("a.jpg", [drew(CAT, "cat")], [drew(DOG, "=dog")], [drew(CAT, "lynx")], [drew(CAT, "cat")])]
    assert "2 other readings are left out" in export(run, tasks).out and len(objects()) == 1
    export(run, tasks, "--all-interpretations", "--report", "report.csv")
    assert [(o["name"], o["chosen"], o["interpretation"], o["support"]) for o in objects()] == [
        ("cat", True, 1, 3),
        ("lynx", False, 1, 1),
        ("=dog", False, 2, 1),
    ]
    (row,) = rows("report.csv")
    assert (row["interpretations"], row["class_conflicts"], row["region_diversity"]) == ("2", "cat 2 / lynx 1", "0.25")
    export(run, tasks, "--kind", "instances", "--report", "report.csv")
    assert rows("report.csv")[0]["missed"] == "cat by 1; =dog by 3"


def test_ground_truth_wins_even_over_its_authors_later_answer(run):
    truth = {"result": [drew(DOG, "dog")], "ground_truth": True, "completed_by": 2}
    export(run, [task("a.jpg", truth, [drew(CAT, "cat")], [drew(CAT, "cat")])])
    assert [each["name"] for each in objects()] == ["dog"]


def test_bare_prompts_get_masks_and_only_they_need_the_image(run, photos):
    box = region("rectanglelabels", "found", FLOWER_BOX | {"rectanglelabels": ["plant"]})
    address = "/data/local-files/?d=set/my%20flower.jpg"
    tasks = [task(address, [box]), task(address, points(FLOWER_RING)), task("gone.jpg", [drew(CAT, "plant")])]
    outcome = export(run, tasks)
    assert "give the folder with --images" in outcome.err and "Left out: 2 tasks" in outcome.out

    Path("photos").mkdir()
    shutil.copy(photos["flower"], "photos/my flower.jpg")
    export(run, tasks, "--images", "photos")
    boxed, ringed, _ = objects()
    assert [each["file"] for each in objects()] == ["set/my flower.jpg", "set/my flower-2.jpg", "gone.jpg"]
    assert (boxed["tool"], ringed["tool"], ringed["name"]) == ("box", "contour", "plant")
    assert iou(boxed["mask"], ringed["mask"]) > 0.9 and 0.16 < boxed["mask"].mean() < 0.24 < 0.8 < boxed["confidence"]


def test_prelabels_count_as_a_models_and_an_edit_loses_the_confidence(run, photos):
    run("prelabel", write_coco(photos), "-o", "tasks.json", "--accept")
    mixed, *settled = tasks_in()
    assert "Model-labelled, with a support of 0: 2 tasks" in export(run, [mixed, *settled]).out
    assert [(each["file"], each["support"]) for each in objects()] == [("sure.jpg", 0)]

    flower, other = masks_in(results_of(mixed))
    touched = formats.decode(other, *SIZE)
    touched[0, 0] = True
    other["value"] |= formats.encode(touched, "brushlabels")
    export(run, [mixed | {"annotations": [{"result": [flower, other], "lead_time": 5}]}])
    assert [(each["tool"], each["confidence"]) for each in objects()] == [("box", None), ("box", flower["score"])]


def test_class_numbers_last_from_one_export_to_the_next(run):
    def numbers(*labels, flags=()):
        export(run, [task(f"{label}.jpg", [drew(CAT, label)], project=7) for label in labels], *flags)
        return {each["name"]: each["category_id"] for each in objects()}

    assert numbers("dog", "cat") == {"cat": 1, "dog": 2}
    assert numbers("ant", "dog") == {"dog": 2, "ant": 3}
    Path("classes.txt").write_text("dog\r\n\r\nant \r\n")
    assert numbers("ant", "dog", flags=["--classes", "classes.txt"]) == {"dog": 1, "ant": 2}
    tasks = [task("a.jpg", [drew(CAT, "cat")])]
    assert "'cat'. Add it to classes.txt" in export(run, tasks, "--classes", "classes.txt", check=False).refusal


def test_png_and_yolo_hold_the_same_objects(run):
    both = [drew(RING, "cat"), drew(DOG, 'dog: "big"')]
    answers = [both, both, [drew(RING, "cat")], [drew(RING, "cat"), drew(DOG, "cat")]]
    tasks, flags = [task("../up/a.b.jpg", *answers)], ("--kind", "instances", "--all-interpretations", "--format")
    export(run, tasks, *flags, "png", output="set")
    assert Path("set/classes.txt").read_text() == 'cat\ndog: "big"\n'
    for part in "masks", "instances":
        assert np.array_equal(PIL.Image.open(f"set/{part}/up/a.b.png"), RING + 2 * DOG)
    assert np.array_equal(PIL.Image.open("set/others/up/a.b.3.png"), DOG)
    listed = [(each["object"], each["class"], each["chosen"], each["support"]) for each in rows("set/objects.csv")]
    assert listed == [("1", "cat", "True", "4"), ("2", 'dog: "big"', "True", "3"), ("3", "cat", "False", "1")]

    export(run, tasks, *flags, "yolo", output="set")
    assert not Path("set/masks").exists() and '  1: "dog: \\"big\\""' in Path("set/data.yaml").read_text()
    lines = Path("set/labels/up/a.b.txt").read_text().splitlines()
    for line, (number, mask) in zip(lines, enumerate([RING, DOG]), strict=True):
        ring = np.array(line.split()[1:], float).reshape(-1, 2) * SIZE[::-1]
        assert line.startswith(f"{number} ") and iou(fill(Contour([ring]), *SIZE), mask) > 0.99
    assert len(Path("set/others/up/a.b.txt").read_text().splitlines()) == 1


def test_with_images_the_folder_is_complete_and_upright(run, photos):
    Path("photos").mkdir()
    (exif := PIL.Image.Exif())[0x0112] = 6
    PIL.Image.open(photos["flower"]).transpose(PIL.Image.ROTATE_90).save("photos/turned.jpg", exif=exif)
    shutil.copy(photos["rocket"], "photos/empty.JPEG")
    shutil.copy(photos["coffee"], "photos/resized.png")
    tasks = [task("turned.jpg", [drew(CAT, "cat")]), task("empty.JPEG", []), task("resized.png", [drew(CAT, "cat")])]
    outcome = export(run, tasks, "--with-images", "--images", "photos", output="set")

    assert "annotated at another size" in outcome.err
    for image in COCO("set/annotations.json").imgs.values():
        assert (
            PIL.Image.open(f"set/images/{image['file_name']}").size == (image["width"], image["height"]) == (640, 427)
        )
    assert Path("set/images/empty.JPEG").read_bytes() == photos["rocket"].read_bytes()
    assert np.abs(suffice.load_image("set/images/turned.jpg") / 1 - suffice.load_image(photos["flower"])).mean() < 4
    assert "is a folder" in export(run, tasks, "--with-images", check=False).refusal


@pytest.mark.parametrize(("form", "output"), [("coco", "coco.json"), ("png", "set"), ("yolo", "set")])
def test_an_interrupted_export_leaves_what_was_there(run, monkeypatch, form, output):
    def files():
        return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file() and path.name != "export.json"}

    def interrupted():
        with monkeypatch.context() as patch:
            patch.setattr(writers, "_provenance", lambda found: 1 / (found.region.label == "cat") and {})
            with pytest.raises(ZeroDivisionError):
                export(run, [*tasks, task("b.jpg", [drew(DOG, "dog")])], "--format", form, output=output)

    tasks = [task("a.jpg", [drew(CAT, "cat")])]
    interrupted()
    assert files() == {} and not Path(output).exists()
    export(run, tasks, "--format", form, output=output)
    before = files()
    interrupted()
    assert files() == before


def test_nothing_of_the_users_is_overwritten(run):
    Path("set/images").mkdir(parents=True)
    Path("set/images/mine.jpg").touch()
    tasks = [task("a.jpg", [drew(CAT, "cat")])]
    for _ in range(2):
        export(run, tasks, "--format", "yolo", output="set")
    assert "no export wrote it" in export(run, tasks, "--with-images", output="set", check=False).refusal
    assert Path("set/images/mine.jpg").exists() and Path("set/labels/a.txt").exists()
    assert "overwrite its source" in export(run, tasks, output="export.json", check=False).refusal


@pytest.mark.slow
def test_memory_stays_flat(run):
    def peak(count):
        Path("export.json").write_text(json.dumps([task("a.jpg", [small], id=n, pad="x" * 5000) for n in range(count)]))
        tracemalloc.start()
        run("export", "export.json", "-o", "coco.json")
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    small = drew(CAT[:60, :60], "cat") | {"original_width": 60, "original_height": 60}
    peak(5)
    assert peak(500) - peak(50) < 450 * 1000  # a task takes over 5,000 bytes in the file


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is not UTF-8 JSON"),
        ('[{"data": {}}, {"da', "is not UTF-8 JSON after task 1"),
        ('{"images": []}', "is not a Label Studio JSON export"),
        ('[{"image": "a.jpg", "tag": []}]', "is not a Label Studio JSON export"),
        ('[{"data": {}, "annotations": [3]}]', "No task has an answer that can be read"),
        ('[{"data": {}}]', "nothing to export"),
    ],
)
def test_a_bad_file_is_refused(run, text, message):
    Path("export.json").write_text(text)
    assert message in run("export", "export.json", "-o", "coco.json", check=False).refusal
    assert not Path("coco.json").exists()


def test_a_damaged_mask_is_named_and_the_rest_is_exported(run):
    broken = drew(CAT, "cat")
    broken["value"]["rle"] = broken["value"]["rle"][:20]
    outcome = export(run, [task("a.jpg", {"id": 71, "result": [broken]}), task("b.jpg", [drew(CAT, "cat")])])
    assert "a.jpg (task 1) is left out: it would pass for empty" in outcome.err and len(objects()) == 1
    assert "damaged region (1)" in outcome.err


def test_a_class_that_the_terminal_cannot_show_is_escaped(run):
    export(run, [task("a.jpg", [drew(CAT, "Käfer")])])
    command, variables = [sys.executable, "-m", "suffice", "export", "export.json", "-o", "a.json"], os.environ.copy()
    assert b"K\\xe4fer" in subprocess.check_output(command, env=variables | {"PYTHONIOENCODING": "ascii"})


def test_a_model_is_scored_against_the_closest_interpretation(run):
    for folder, masks in {"model": {"a": DOG, "b": CAT}, "set/annotators/a": {0: CAT, 1: CAT, 2: DOG}}.items():
        Path(folder).mkdir(parents=True)
        for name, mask in masks.items():
            PIL.Image.fromarray(mask).save(f"{folder}/{name}.png")
    Path("set/images").mkdir()
    PIL.Image.new("RGB", SIZE[::-1]).save("set/images/a.jpg")
    cat, dog = [drew(CAT, "cat")], [drew(DOG, "dog")]
    export(run, [task("a.jpg", cat, dog, cat), task("b.jpg", cat, cat), task("c.jpg", cat)])

    def scores(data):
        found = json.loads(run("evaluate", "predictions", data, "--masks", "model", "--json").out)["scores"]
        return [list(row.values())[1:] for row in found]

    assert scores("export.json") == [["all", 2, 0.5, 1], ["ambiguous", 1, 0, 1]]
    assert scores("set") == [["all", 1, 0, 1], ["ambiguous", 1, 0, 1]]
    assert "has no mask for" in run("evaluate", "predictions", "set", "--masks", "set", check=False).refusal


def test_a_task_reaches_no_file_outside_the_folder_of_images(run, photos):
    Path("images").mkdir()
    shutil.copy(photos["flower"], "beside.jpg")
    tasks = [task(name, [drew(CAT, "cat")]) for name in ("../beside.jpg", str(photos["flower"]))]
    outcome = export(run, tasks, "--images", "images", "--with-images", output="out", check=False)
    assert outcome.err.count("is left out") == 2 and not list(Path().glob("out/images/*"))
