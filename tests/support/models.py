"""Folders of models and engines from outside, made without any training."""

import json
from dataclasses import dataclass
from pathlib import Path

from suffice.forecast import manifest
from suffice.imaging.shapes import fill
from suffice.runtime import plugins
from suffice.segment import Segmentation, confidence


def write_models(folder, factor):
    """Write the shipped models, with the ambiguity's log odds multiplied by `factor`."""
    arrays, name = manifest.ModelFiles.read(manifest.SHIPPED).arrays, "ambiguity/verdict/weights"
    manifest.write(Path(folder), arrays | {name: arrays[name] * factor}, {})


def write_confidence(folder, engine, shift):
    """Write one engine's shipped coefficients, with `shift` added to the log odds for a box."""
    curves = json.loads(confidence.SHIPPED_FILE.read_text())[engine]
    curves["box"]["intercept"] += shift
    Path(folder, "confidence.json").write_text(json.dumps({engine: curves}))


@dataclass
class Filler:
    """An engine that fills its prompt."""

    confidence: float = 0.5

    def segment(self, image, prompt=None, clicks=()):
        return Segmentation(fill(prompt, *image.shape[:2]), self.confidence)


def install_engine(monkeypatch, name, target):
    """Make it seem that an entry point of that name leads to `target`."""
    installed, load = plugins.installed, plugins.load

    def with_ours(role):
        return sorted({*installed(role), name}) if role == "engine" else installed(role)

    monkeypatch.setattr(plugins, "installed", with_ours)
    monkeypatch.setattr(plugins, "load", lambda *asked: target if asked == ("engine", name) else load(*asked))
