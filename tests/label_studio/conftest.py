"""A real Label Studio and a real `suffice serve`, started once; and a Label Studio in memory."""

import os
import secrets
from contextlib import ExitStack, nullcontext
from functools import partial

import pytest

from suffice.forecast.backbone import Backbone
from suffice.settings import Settings
from suffice_label_studio.api.client import Client
from suffice_label_studio.demo import processes, studio
from tests.label_studio import programs
from tests.label_studio.balls import Balls
from tests.label_studio.helpers import Annotator, Site, in_memory
from tests.label_studio.memory import MemoryStudio


@pytest.fixture(scope="session")
def studio_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("studio")


@pytest.fixture(scope="session")
def server(studio_folder, pytestconfig):
    """Of the release and with the programs that `--studio` and `--with` name."""
    local_files = {"LOCAL_FILES_SERVING_ENABLED": "true", "LOCAL_FILES_DOCUMENT_ROOT": str(studio_folder)}
    secret, port, others = secrets.token_hex(20), processes.free_port(), pytestconfig.getoption("programs")
    with ExitStack() as stack:
        database = stack.enter_context(programs.postgresql(studio_folder)) if "postgresql" in others else {}
        gateway = stack.enter_context(programs.nginx(studio_folder, port)) if "nginx" in others else None
        variables, release = studio.LOCAL_BACKENDS | local_files | database, pytestconfig.getoption("studio")
        yield stack.enter_context(studio.start(studio_folder, port, secret[:12], secret, variables, release, gateway))


@pytest.fixture(scope="session")
def bucket(studio_folder, pytestconfig):
    """The storage of every project's images, or None if they are uploaded."""
    with programs.s3(studio_folder) if "s3" in pytestconfig.getoption("programs") else nullcontext() as started:
        yield started


@pytest.fixture(scope="session")
def backend_variables(server, sam):
    Backbone(Settings())  # it and `sam` are downloaded now, so that the backend can run with its outbound calls off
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
def real_site(server, team, backend, photos, bucket, monkeypatch):
    """It also points the command line at the two servers."""
    monkeypatch.setenv("LABEL_STUDIO_URL", server.url)
    monkeypatch.setenv("LABEL_STUDIO_API_KEY", server.token)
    monkeypatch.setenv("SUFFICE_BACKEND_URL", backend)
    return Site(server, team, photos, bucket)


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


@pytest.fixture
def balls(site, run):
    return partial(Balls.open, site, run)
