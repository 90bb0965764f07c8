"""A real Label Studio and a real `suffice serve`, started once."""

import os
import secrets

import pytest

from suffice.forecast.backbone import Backbone
from suffice_label_studio.client import Client
from suffice_label_studio.demo import processes, studio
from suffice_label_studio.demo.project import create_project
from tests.label_studio.helpers import TEAM_CONFIG, Annotator, Project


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
def new_project(server, client, backend, photos, monkeypatch):
    """Makes a project from photographs, by name, and points the command line at the two servers."""
    monkeypatch.setenv("LABEL_STUDIO_URL", server.url)
    monkeypatch.setenv("LABEL_STUDIO_API_KEY", server.token)
    monkeypatch.setenv("SUFFICE_BACKEND_URL", backend)

    def new_project(*names, config=TEAM_CONFIG, **settings):
        project = Project(client, create_project(client, "Photos", [photos[name] for name in names], config))
        if settings:
            project.update(**settings)
        return project

    return new_project
