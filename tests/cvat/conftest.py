import pytest

from tests.cvat.helpers import LABELS, Project, stand_in


@pytest.fixture
def cvat(request, monkeypatch):
    """Its parameter, if it has one, is the server's release and the token's user."""
    with stand_in(*getattr(request, "param", ())) as server:
        monkeypatch.setenv("CVAT_URL", server.url)
        monkeypatch.setenv("CVAT_ACCESS_TOKEN", server.token)
        yield server


@pytest.fixture
def new_project(cvat, copies):
    return lambda *names, labels=LABELS, **task: Project(cvat, copies(*names), labels, **task)


@pytest.fixture
def connected(new_project, run):
    """`connected("flower", team=2)` is a project for so many of the workers."""

    def connected(*names, team=1, flags=(), **more):
        project = new_project(*names, **more)
        run("connect", project.address, "--team", ",".join(f"worker{n + 1}" for n in range(team)), *flags)
        return project

    return connected
