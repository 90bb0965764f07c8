"""A real Label Studio and a real `suffice serve`, started once; and a Label Studio in memory."""

import os
import secrets

import pytest

from suffice.forecast.backbone import Backbone
from suffice_label_studio.api.client import Client
from suffice_label_studio.demo import processes, studio
from tests.label_studio.helpers import Annotator, Site, in_memory
from tests.label_studio.memory import MemoryStudio


@pytest.fixture(scope="session")
def studio_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("studio")


@pytest.fixture(scope="session")
def server(studio_folder):
    local_files = {"LOCAL_FILES_SERVING_ENABLED": "true", "LOCAL_FILES_DOCUMENT_ROOT": str(studio_folder)}
    secret = secrets.token_hex(20)
    variables = studio.LOCAL_BACKENDS | local_files
    with studio.start(studio_folder, processes.free_port(), secret[:12], secret, variables) as started:
        yield started


@pytest.fixture(scope="session")
def backend_variables(server, sam):
    Backbone()  # it and `sam` are downloaded now, so that the backend can run with its outbound calls off
    return os.environ | {"LABEL_STUDIO_URL": server.url, "LABEL_STUDIO_API_KEY": server.token, "HF_HUB_OFFLINE": "1"}


@pytest.fixture(scope="session")
def backend(backend_variables, tmp_path_factory):
    with processes.backend(backend_variables, processes.free_port(), tmp_path_factory.mktemp("serve") / "log") as url:
        yield url


@pytest.fixture(scope="session")
def team(server):
    return [Annotator(server, email) for email in studio.ANNOTATORS]


@pytest.fixture
def client(server):
    return Client(server.url, server.token)


@pytest.fixture
def real_site(server, team, backend, photos, monkeypatch):
    """It also points the command line at the two servers."""
    monkeypatch.setenv("LABEL_STUDIO_URL", server.url)
    monkeypatch.setenv("LABEL_STUDIO_API_KEY", server.token)
    monkeypatch.setenv("SUFFICE_BACKEND_URL", backend)
    return Site(server, team, photos)


@pytest.fixture
def new_project(real_site):
    return real_site.new_project


@pytest.fixture(scope="session")
def memory_server():
    return MemoryStudio()


@pytest.fixture(params=["memory", pytest.param("real", marks=pytest.mark.server)])
def site(request, memory_server, photos):
    """Runs a test twice: on the server in memory, and on the real one."""
    if request.param == "real":
        yield request.getfixturevalue("real_site")
        return
    with in_memory(memory_server):
        yield Site(memory_server, [Annotator(memory_server, email) for email in studio.ANNOTATORS], photos)
