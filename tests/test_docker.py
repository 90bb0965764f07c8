"""What can be held to the code without a Docker engine."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from suffice.settings import Settings
from suffice_label_studio.demo import studio
from tests.support.web import stand_in

DOCKER = Path(__file__).parents[1] / "docker"
DOCKERFILE = (DOCKER / "Dockerfile").read_text()


def test_what_the_image_copies_exists_and_is_in_its_context():
    copied = [name for line in re.findall(r"^COPY (?!--)(.*)", DOCKERFILE, re.MULTILINE) for name in line.split()[:-1]]
    assert all((DOCKER.parent / name).exists() for name in copied)
    assert set(copied) == set(re.findall(r"^!(.*)", (DOCKER / "Dockerfile.dockerignore").read_text(), re.MULTILINE))


@pytest.mark.parametrize(("status", "code"), [(200, 0), (503, 1)])
def test_the_health_check_follows_the_backend(status, code):
    _, *arguments = json.loads(re.search(r"HEALTHCHECK.*\n +CMD (.*)", DOCKERFILE)[1])
    with stand_in(lambda _: (status, {}, b"{}")) as (url, seen):
        done = subprocess.run([sys.executable, *arguments], env={"SUFFICE_PORT": url.rpartition(":")[2]}, check=False)
    assert (done.returncode, seen) == (code, [("/health", None)])


@pytest.mark.parametrize("name", ["compose.yaml", "compose.existing.yaml"])
def test_a_compose_file_sets_only_what_suffice_reads_and_asks_only_for_what_the_example_has(name):
    text = (DOCKER / name).read_text()
    services = yaml.safe_load(text)["services"]
    assert set(re.findall(r"SUFFICE_(\w+)", text + DOCKERFILE)) <= {*map(str.upper, Settings.model_fields), "PASSWORD"}
    assert set(re.findall(r"\$\{(\w+)", text)) <= set(re.findall(r"(\w+)=", (DOCKER / ".env.example").read_text()))
    if server := services.get("label-studio"):
        assert server["image"].endswith(studio.RELEASE) and server["environment"] == studio.LOCAL_BACKENDS
