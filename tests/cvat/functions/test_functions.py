"""The Nuclio handlers as Nuclio calls them, and the SDK's functions under the real cvat-cli."""

import base64
import io
import json
import os
import runpy
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import PIL.Image
import pytest
import yaml
from cvat_sdk.masks import decode_mask, encode_mask
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from suffice import SufficeError
from suffice.imaging.patches import Patch
from suffice_cvat.format import advice, rle
from suffice_cvat.functions import nuclio
from tests.cvat.helpers import FLOWER_BOX, is_the_flower

pytestmark = pytest.mark.slow
CONFIG = Path(__file__).parents[3] / "config" / "cvat"
BOX = [FLOWER_BOX[:2], FLOWER_BOX[2:]]
MASKS = arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=9)).filter(np.any)


@given(MASKS)
def test_the_codec_agrees_with_the_sdk(mask):
    assert rle.encode(Patch.of(mask)) == encode_mask(mask)
    loose = encode_mask(mask, [0, 0, *mask.shape[::-1]])
    assert np.array_equal(rle.decode(list(map(float, loose)), *mask.shape).whole(*mask.shape), mask)


@given(MASKS, st.integers(-12, 12), st.integers(-12, 12))
def test_a_mask_that_is_dragged_over_the_edge_is_cut(mask, across, down):
    *runs, left, top, right, bottom = encode_mask(mask)
    moved = rle.decode([*runs, left + across, top + down, right + across, bottom + down], *mask.shape)
    expected = np.roll(np.pad(mask, 12), (down, across), (0, 1))[12:-12, 12:-12]
    assert np.array_equal(moved.whole(*mask.shape), expected)


def deployed(name):
    """Calls the handler that the function.yaml names, with what CVAT would post."""
    module, entry = yaml.safe_load((CONFIG / name / "function.yaml").read_text())["spec"]["handler"].split(":")
    code, logged = runpy.run_path(CONFIG / name / f"{module}.py"), []
    context = SimpleNamespace(user_data=SimpleNamespace(), Response=dict, logger=SimpleNamespace(warn=logged.append))
    code["init_context"](context)

    def call(content, **body):
        reply = code[entry](context, SimpleNamespace(body={"image": base64.b64encode(content).decode(), **body}))
        found = json.loads(reply["body"])
        assert reply["status_code"] == 200 or found["error"] == logged[-1]
        return found if reply["status_code"] == 200 else (reply["status_code"], found["error"])

    return call


def sideways(path):
    """A file that stores the photograph turned, and whose EXIF turns it back."""
    (exif := PIL.Image.Exif())[0x0112] = 6
    PIL.Image.open(path).transpose(PIL.Image.Transpose.ROTATE_90).save(file := io.BytesIO(), "JPEG", exif=exif)
    return file.getvalue()


def blank(width, height):
    PIL.Image.new("1", (width, height)).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def test_the_interactor_gives_one_mask_in_either_form(photos, monkeypatch, engine):
    monkeypatch.setenv("SUFFICE_ENGINE", type(engine).__name__.lower())
    prompt = {"obj_bbox": BOX, "pos_points": [], "neg_points": []}
    dense = np.array(deployed("interactor")(photos["flower"].read_bytes(), **prompt)["mask"])
    monkeypatch.setenv("SUFFICE_CVAT_REPLY", "shapes")
    (shape,) = deployed("interactor")(photos["flower"].read_bytes(), **prompt)["shapes"]

    assert is_the_flower(dense) and set(dense.ravel()) == {0, 1} and shape["type"] == "mask"
    assert np.array_equal(decode_mask(shape["points"], image_width=640, image_height=427), dense)
    (confidence,) = shape["attributes"]
    assert confidence["spec_id"] == 0 and isinstance(confidence["value"], str) and 0.8 < float(confidence["value"]) <= 1


def test_clicks_correct_a_box_or_stand_in_for_one(photos):
    call, flower = deployed("interactor"), sideways(photos["flower"])
    before, after = (np.array(call(flower, obj_bbox=BOX, neg_points=off)["mask"]) for off in (None, [[310, 130]]))
    assert is_the_flower(before) and before[130, 310] and not after[130, 310] and after[230, 310]
    for nothing in (None, []):
        clicked = np.array(call(flower, obj_bbox=nothing, pos_points=[[240, 230]], neg_points=[[50, 50]])["mask"])
        assert clicked[230, 240] and not clicked[50, 50]


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_refusals_name_their_cause(photos, monkeypatch):
    call, flower = deployed("interactor"), photos["flower"].read_bytes()
    for content, body, status, words in [
        (flower, {}, 400, "Nothing marks an object"),
        (flower, {"obj_bbox": [[1, 2]]}, 400, "two corners"),
        (flower, {"pos_points": [[700, 2]]}, 400, "outside this 640 x 427 image"),
        (flower, {"pos_points": [["left", 2]]}, 400, "pos_points.0.0"),
        (flower, {"image": None}, 400, "image"),
        (b"%PDF", {"obj_bbox": BOX}, 400, "is not a JPEG"),
        (flower[:9000], {"obj_bbox": BOX}, 400, "cannot be decoded"),
        (blank(6000, 5000), {"obj_bbox": BOX}, 413, "too large for a dense reply"),
        (blank(14000, 12500), {"obj_bbox": BOX}, 413, "14000 x 12500 pixels, where the limit is 170 megapixels"),
        (blank(20000, 10000), {"obj_bbox": BOX}, 413, "the limit is 170 megapixels"),
    ]:
        found = call(content, **body)
        assert found[0] == status and words in found[1]
    monkeypatch.setenv("SUFFICE_CVAT_REPLY", "sparse")
    with pytest.raises(SufficeError, match="dense, shapes"):
        nuclio.interactor()


def forecast_of(run, path):
    (row,) = run("forecast", path.parent).out.splitlines()[1:]
    _, ambiguity, _, _, tool, *_ = row.split(",")
    return tool, str(round(100 * float(ambiguity)))


def test_the_detector_tags_as_its_spec_says(copies, run):
    (flower,), notes = copies("flower"), yaml.safe_load((CONFIG / "detector" / "function.yaml").read_text())
    (tag,) = deployed("detector")(flower.read_bytes(), threshold=0.5)
    values = {attribute["name"]: attribute["value"] for attribute in tag["attributes"]}
    assert (values["tool"], values["ambiguity"]) == forecast_of(run, flower)
    spec = {"name": tag["label"], "type": tag["type"], "attributes": advice.attribute_specs(advice.all_tool_values())}
    assert json.loads(notes["metadata"]["annotations"]["spec"]) == [spec]


def cvat_cli(cvat, *arguments, function):
    command = [Path(sys.executable).with_name("cvat-cli"), "--server-host", cvat.url, *map(str, arguments)]
    command += ["--function-module", f"suffice_cvat.functions.{function}", "-p", "engine=str:grabcut"]
    home = Path.home() / ".cache"
    variables = {"XDG_CACHE_HOME": str(Path.cwd()), "HF_HOME": os.environ.get("HF_HOME", str(home / "huggingface"))}
    return subprocess.run(command, env=os.environ | variables, capture_output=True, text=True, timeout=300)


def test_auto_annotate_with_cvat_cli(cvat, new_project, copies, run):
    project, (flower,) = new_project(), copies("flower")
    expected = forecast_of(run, flower)
    Path("turned.jpg").write_bytes(sideways(flower))
    Path("vast.png").write_bytes(blank(14000, 12500))
    task = project.add([flower, "turned.jpg", "vast.png"])
    refused = cvat_cli(cvat, "task", "auto-annotate", task.id, function="detector")
    assert refused.returncode and "label 'suffice' is not in dataset" in refused.stderr

    run("connect", project.address)
    done = cvat_cli(cvat, "task", "auto-annotate", task.id, function="detector")
    assert not done.returncode and "vast.png gets no advice: it is too large: 14000 x 12500" in done.stderr
    plain, turned, vast = project.jobs(task)[0].frames()
    assert (plain.advice["tool"], plain.advice["ambiguity"]) == expected and not vast.tags
    assert abs(int(turned.advice["ambiguity"]) - int(plain.advice["ambiguity"])) <= 3


def test_an_agent_answers_prompts(cvat, new_project, photos):
    Path("turned.jpg").write_bytes(sideways(photos["flower"]))
    asked = {"type": "interact", "task": new_project().add(["turned.jpg"]).id, "frame": 0, "pos_points": []}
    cvat.state.prompts = [asked | {"obj_bbox": BOX, "neg_points": []}, asked | {"obj_bbox": [], "neg_points": [[5, 5]]}]
    made = cvat_cli(cvat, "function", "create-native", "Suffice", function="interactor")
    done = cvat_cli(cvat, "function", "run-agent", made.stdout.strip(), "--burst", function="interactor")
    assert not done.returncode, done.stderr

    (shape,), nothing = (reply["shapes"] for reply in cvat.state.interactions)
    assert is_the_flower(decode_mask(shape["points"], image_width=640, image_height=427)) and nothing == []
    assert shape["attributes"][0]["spec_id"] == 0 and float(shape["attributes"][0]["value"]) > 0.8
