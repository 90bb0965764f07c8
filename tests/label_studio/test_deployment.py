"""The host names in the compose files, and images in S3, on a real server."""

from pathlib import Path
from urllib.parse import urlsplit

import pytest
import yaml

from suffice.errors import ImageError
from suffice.workspace import Workspace
from suffice_label_studio.api import media
from suffice_label_studio.api.client import Refused
from suffice_label_studio.setup.registration import lack_of_webhook

SERVICES = yaml.safe_load((Path(__file__).parents[2] / "docker" / "compose.yaml").read_text())["services"]
VARIABLES = SERVICES["suffice"]["environment"]


def takes_webhook(client, project, url):
    """The webhook is off, so the server never calls it."""
    try:
        client.call("POST", "/api/webhooks/", {"project": project.id, "url": f"{url}/webhook", "is_active": False})
    except Refused as error:
        assert error.status == 400
        return False
    return True


def test_the_server_takes_the_host_names_of_the_compose_file(new_project, client, server):
    backend, studio = VARIABLES["SUFFICE_BACKEND_URL"], urlsplit(VARIABLES["LABEL_STUDIO_URL"])
    assert urlsplit(backend).hostname in SERVICES["suffice"]["networks"]["default"]["aliases"]
    assert takes_webhook(client, new_project(), backend) and studio.hostname in SERVICES
    assert client.send("GET", f"{server.url}/api/current-user/whoami", headers={"Host": studio.netloc}).ok


def test_suffice_knows_which_hosts_get_no_webhook(new_project, client):
    hosts = "suffice", "localhost", "127.0.0.1", "[::1]", "my_host.invalid", "suffice.invalid", "suffice.1"
    project, urls = new_project(), [f"http://{host}:9090" for host in hosts]
    assert [url for url in urls if takes_webhook(client, project, url)] == [u for u in urls if not lack_of_webhook(u)]


def test_links_use_the_address_that_browsers_know(new_project, monkeypatch):
    project = new_project()
    monkeypatch.setenv("LABEL_STUDIO_PUBLIC_URL", "https://labels.example.com/")
    assert Workspace().project(project.address).link("7").startswith("https://labels.example.com/projects/")


@pytest.mark.parametrize("presign", [True, False])
def test_an_image_in_s3_is_read_and_a_missing_one_is_named(bucket, client, photos, pauses, presign):
    if bucket is None:
        pytest.skip("`make test-servers` runs this with S3.")
    project = client.call("POST", "/api/projects/", {"title": "In S3"})["id"]
    address = bucket.put("a b/flower.jpg", photos["flower"])
    bucket.attach(client, project, presign)
    assert media.read_image(client, f"projects/{project}", address) == photos["flower"].read_bytes()
    with pytest.raises(ImageError, match="404" if presign else "the storage has no such file"):
        media.read_image(client, f"projects/{project}", address.replace("flower", "gone"))
