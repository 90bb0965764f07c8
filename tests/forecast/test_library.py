"""Which models a project's settings lead to, and the keys under which their results are stored."""

import hashlib
import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save

import suffice
from suffice import Box, SufficeError
from suffice.domain.forecasts import RawForecast
from suffice.domain.tasks import Task
from suffice.forecast import manifest
from suffice.segment import EngineSpec, confidence
from suffice.segment.boxes.network import BoxNetwork, shipped_network
from suffice.segment.sam import variants
from suffice.segment.tuning import BOXES_FILE, write_box_networks
from suffice.settings import Settings
from suffice.workspace import Workspace
from tests.support.models import Filler, install_engine, write_confidence, write_models

SQUARE = np.pad(np.full((32, 32, 3), 255, np.uint8), ((16, 16), (16, 16), (0, 0)))
BOX = Box(8, 8, 56, 56)
OWN = Settings(models=Path("own"))


@pytest.fixture
def workspace(tmp_path):
    return Workspace(Settings(home=tmp_path / "home"))


def is_forecast_anew(home, settings):
    """Forecast one image in a new process's workspace, and tell whether its models had to run."""
    runs = []

    def run_models(content, boxes):
        runs.append(content)
        return RawForecast(0.5, [[1, 2]], boxed=False)

    forecaster = Workspace(Settings(home=home)).models(settings).forecaster
    forecaster.forecast(Task("1", "one", "one.png"), lambda: b"image", settings, None, run_models)
    return bool(runs)


@pytest.mark.parametrize("engine", ["grabcut", "sam2"])
def test_the_engines_keep_their_keys_with_copies_of_the_shipped_files(workspace, engine):
    shutil.copytree(manifest.SHIPPED, "own")
    Path("own/confidence.json").write_text(json.dumps(json.loads(confidence.SHIPPED_FILE.read_text())))
    for models in None, Path("own"):
        assert workspace.models(Settings(engine=engine, models=models)).engine_key == f"{engine}@2"


def test_finding_a_projects_models_imports_no_pytorch():
    script = (
        "import sys; from suffice.settings import Settings; from suffice.workspace import Workspace;"
        "Workspace().models(Settings(engine='sam2', sam2='.', backbone='.')).version; print('torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"


def test_sams_key_follows_the_content_of_its_weights_and_not_their_place(workspace, monkeypatch):
    def key(folder, content):
        Path(folder).mkdir(exist_ok=True)
        Path(folder, "model.safetensors").write_bytes(content)
        return workspace.models(Settings(engine="sam2", sam2=Path(folder))).engine_key

    monkeypatch.setitem(vars(variants.TINY), "sha256", hashlib.sha256(b"published").hexdigest())
    assert key("here", b"published") == "sam2@2"
    assert key("here", b"tuned") == key("there", b"tuned") != "sam2@2"
    assert key("here", b"tuned again") != key("there", b"tuned")


def test_results_are_kept_apart_by_device_precision_and_size(workspace, tmp_path):
    choices = [{}, {"device": "cpu"}, {"precision": "float32"}, {"sam_size": 512}]
    assert len({workspace.models(Settings(engine="sam2", **choice)).engine_key for choice in choices}) == 4
    # The backbone runs under every forecast, whereas the size is only SAM's.
    assert [is_forecast_anew(tmp_path, Settings(**choice)) for choice in choices] == [True, True, True, False]


def test_other_backbone_weights_are_forecast_anew(tmp_path):
    Path("model.safetensors").write_bytes(b"tuned")
    assert is_forecast_anew(tmp_path, Settings())
    assert is_forecast_anew(tmp_path, Settings(backbone=Path()))


def test_a_raised_version_makes_no_use_of_stored_forecasts(monkeypatch, tmp_path):
    anew = []
    for version in 1, 1, 2, 2:
        install_engine(monkeypatch, "filler", EngineSpec(build=lambda _: Filler(), version=version))
        anew.append(is_forecast_anew(tmp_path, Settings(engine="filler")))
    assert anew == [True, False, True, False]


def test_an_entry_point_may_name_a_bare_class(workspace, monkeypatch):
    install_engine(monkeypatch, "filler", Filler)
    assert suffice.load_engine("filler").segment(SQUARE, BOX).confidence == 0.5
    assert workspace.models(Settings(engine="filler")).engine_key == "filler"


def test_a_new_engine_borrows_the_tool_models_that_its_spec_names(workspace, monkeypatch):
    def ious(engine):
        settings = Settings(engine=engine)
        return workspace.models(settings).forecaster.scale(settings).ious.tolist()

    install_engine(monkeypatch, "filler", EngineSpec(build=lambda _: Filler(), forecasts_like="sam2"))
    install_engine(monkeypatch, "orphan", EngineSpec(build=lambda _: Filler(), forecasts_like="absent"))
    assert ious("filler") == ious("sam2") != ious("grabcut")
    with pytest.raises(SufficeError, match="suffice train --engine orphan"):
        ious("orphan")


def test_an_engine_is_built_from_its_projects_settings_once_for_each_fingerprint(workspace, monkeypatch):
    built = []

    def build(settings):
        built.append(settings.quality)
        return Filler(settings.quality)

    install_engine(monkeypatch, "filler", EngineSpec(build=build, fingerprint=lambda settings: str(settings.quality)))
    write_models("own", 2)
    for quality, models in (0.6, None), (0.7, None), (0.6, Path("own")):
        assert workspace.models(Settings(engine="filler", quality=quality, models=models)).engine.confidence == quality
    assert built == [0.6, 0.7]


def test_weights_that_change_before_they_are_loaded_never_get_the_old_key(workspace, monkeypatch):
    weights = Path("weights")
    install_engine(
        monkeypatch, "filler", EngineSpec(build=lambda _: Filler(), fingerprint=lambda _: weights.read_text())
    )
    weights.write_text("old")
    models = workspace.models(Settings(engine="filler"))
    weights.write_text("new")
    with pytest.raises(SufficeError, match="were replaced"):
        models.load_engine()


def test_a_folders_confidence_replaces_the_shipped_one_for_the_engines_that_it_names(workspace):
    write_models("own", 1)
    write_confidence("own", "grabcut", -2)
    own, shipped = workspace.models(OWN), workspace.models(Settings())
    assert own.engine.segment(SQUARE, BOX).confidence < shipped.engine.segment(SQUARE, BOX).confidence
    assert own.engine_key != shipped.engine_key
    assert workspace.models(OWN.updated({"engine": "sam2"})).engine_key == "sam2@2"


SPREAD = str(confidence.shipped_confidence()["grabcut"].box.cues["edge"][1])


@pytest.mark.parametrize(("right", "wrong"), [("}}}}", ""), ('"edge"', '"hedge"'), (SPREAD, "0"), (SPREAD, "NaN")])
def test_confidence_that_cannot_be_used_is_named(workspace, right, wrong):
    write_models("own", 1)
    write_confidence("own", "grabcut", 0)
    file = Path("own/confidence.json")
    file.write_text(file.read_text().replace(right, wrong))
    with pytest.raises(SufficeError, match=r"confidence\.json cannot be used"):
        workspace.models(OWN)


def test_a_folders_box_network_changes_the_masks_and_the_key(workspace):
    shipped = shipped_network("grabcut").arrays
    write_models("own", 1)
    write_box_networks(Path("own"), {"grabcut": BoxNetwork(shipped | {"last.bias": shipped["last.bias"] + 50})})
    own, usual = workspace.models(OWN), workspace.models(Settings())
    assert own.engine.segment(SQUARE, BOX).mask.sum() > 1.5 * usual.engine.segment(SQUARE, BOX).mask.sum()
    assert own.engine_key.startswith(f"{usual.engine_key}~")


@pytest.mark.parametrize("content", [b"<html>", save({"grabcut/first.bias": np.zeros(1)})])
def test_a_box_network_that_cannot_be_used_is_named(workspace, content):
    write_models("own", 1)
    Path("own", BOXES_FILE).write_bytes(content)
    with pytest.raises(SufficeError, match=r"boxes\.safetensors is damaged"):
        workspace.models(OWN)


def test_unchanged_files_are_not_read_again(workspace, monkeypatch):
    first = workspace.models(Settings())
    monkeypatch.setattr(manifest.ModelFiles, "read", None)
    assert workspace.models(Settings(quality=0.5)) is first


def test_a_set_stays_as_it_was_when_its_folder_gets_new_models(workspace):
    write_models("own", 1)
    held = workspace.models(OWN)
    version = held.version
    write_models("own", 2)
    write_confidence("own", "grabcut", -2)
    assert workspace.models(OWN).version != held.version == version
    assert held.engine.segment(SQUARE, BOX).confidence == suffice.load_engine().segment(SQUARE, BOX).confidence


def test_a_damaged_folder_leaves_its_last_good_models_in_use_until_it_is_mended(workspace, caplog):
    write_models("own", 2)
    good = workspace.models(OWN)
    heads = Path("own", manifest.HEADS)
    heads.write_bytes(heads.read_bytes()[:1000])
    assert workspace.models(OWN) is workspace.models(OWN) is good
    assert caplog.text.count("stays in use") == 1
    write_models("own", 3)
    assert workspace.models(OWN).version != good.version


def test_a_folder_that_was_never_whole_gives_masks_but_no_forecasts(workspace):
    models = workspace.models(OWN)
    assert models.engine.segment(SQUARE, BOX).mask.any()
    with pytest.raises(SufficeError, match="must name a folder from `suffice train`"):
        models.forecaster.load()
