"""Where images come from, and where the token goes."""

import pytest

from suffice import SufficeError
from suffice.errors import ImageError
from suffice.net.addresses import Host
from suffice_label_studio.api import media
from suffice_label_studio.api.client import Client
from tests.label_studio.helpers import data_url
from tests.support.web import stand_in


def serve(body):
    return stand_in(lambda path: (200, {}, body))


def test_every_kind_of_source_is_read_through_the_real_server(new_project, client, studio_folder, photos, run):
    flower = photos["flower"].read_bytes()
    (studio_folder / "shots").mkdir()
    (studio_folder / "shots" / "a b.jpg").write_bytes(flower)
    listing = b"<ListBucketResult><KeyCount>1</KeyCount><Contents><Key>a.jpg</Key></Contents></ListBucketResult>"
    project = new_project("flower")

    with stand_in(lambda path: (200, {}, flower if "a.jpg" in path else listing)) as (outside, seen):
        bucket = {"bucket": "shots", "s3_endpoint": outside, "aws_access_key_id": "k", "aws_secret_access_key": "s"}
        client.call("POST", "/api/storages/s3/", {"project": project.id, "region_name": "eu-west-1", **bucket})
        client.call("POST", "/api/storages/localfiles/", {"project": project.id, "path": str(studio_folder / "shots")})
        local = "/data/local-files/?d=shots/a%20b.jpg"
        addresses = [local, client.url + local, "s3://shots/a.jpg", f"{outside}/a.jpg", data_url(photos["flower"])]
        project.add(*({"picture": address} for address in addresses))
        rows = [
            line.rpartition(")" if "(" in line else " ") for line in run("forecast", project.address).out.splitlines()
        ]

    assert len(rows) == 1 + 6
    assert len({tuple(row[2].split(",")[1:]) for row in rows[1:]}) == 1
    assert any("Signature" in path for path, _ in seen)
    assert all(client._token not in str(authorization) for _, authorization in seen)


def test_a_personal_access_token_works_and_is_renewed(server, new_project, team, run, monkeypatch):
    project = new_project("flower")
    token = team[0].session.post(f"{server.url}/api/token/").json()["token"]
    monkeypatch.setenv("LABEL_STUDIO_API_KEY", token)
    assert "flower.jpg" in run("forecast", project.address).out

    client = Client(server.url, token)
    client._access = "expired"
    assert len(client.tasks(project.id)) == 1


@pytest.mark.parametrize(
    ("variable", "value", "message"),
    [
        ("LABEL_STUDIO_API_KEY", "", "Set LABEL_STUDIO_API_KEY"),
        ("LABEL_STUDIO_API_KEY", "wrong", "refused the token"),
        ("LABEL_STUDIO_API_KEY", "a.wrong.one", "refused the token"),
        ("LABEL_STUDIO_URL", "", "Set LABEL_STUDIO_URL"),
        ("LABEL_STUDIO_URL", "labels", "Set LABEL_STUDIO_URL"),
    ],
)
def test_bad_credentials_name_their_setting(new_project, run, monkeypatch, variable, value, message):
    project = new_project()
    monkeypatch.setenv(variable, value)
    assert message in run("forecast", project.address, check=False).refusal


@pytest.mark.parametrize("address", ["/data/upload/1/a.jpg", "/labeling/data/upload/1/a.jpg", "data/upload/1/a.jpg"])
def test_a_prefix_in_the_servers_address_is_kept_once(address):
    with serve(b"image") as (url, seen):
        assert media.read_image(Client(f"{url}/labeling/", "secret"), "tasks/1", address) == b"image"
    assert seen == [("/labeling/data/upload/1/a.jpg", "Token secret")]


def test_the_token_stays_behind_when_the_server_redirects_elsewhere():
    with serve(b"image") as (outside, seen), stand_in(lambda _: (303, {"Location": f"{outside}/a"}, b"")) as (url, _):
        assert media.read_image(Client(url, "secret"), "tasks/1", "gs://bucket/a.jpg") == b"image"
    assert seen == [("/a", None)]


def test_only_a_route_for_files_may_lead_to_a_private_host_and_only_by_one_step():
    def leading(place):
        return stand_in(lambda _: (303, {"Location": place}, b""))

    with serve(b"image") as (private, seen), leading(private) as (storage, _):
        for place, address in (private, "/user/login/?next=a"), (storage, "s3://bucket/a.jpg"), (storage, private):
            with leading(place) as (url, _), pytest.raises(SufficeError, match="not a public address"):
                media.read_image(Client(url, "secret"), "tasks/1", address)
    assert not seen


@pytest.mark.parametrize("address", ["/api/tasks/1", "/%61pi/tasks/1", "/data/../api/tasks/1", "/a%2F..%2Fapi/tasks/1"])
def test_the_api_is_not_read_as_an_image(address):
    with serve(b"image") as (url, seen), pytest.raises(ImageError):
        media.read_image(Client(url, "secret"), "tasks/1", address)
    assert not seen


def test_a_local_path_is_only_ever_asked_of_the_server(photos):
    with stand_in(lambda _: (404, {}, b"")) as (url, _):
        for address in str(photos["flower"]), photos["flower"].as_uri():
            with pytest.raises(ImageError, match="404"):
                media.read_image(Client(url, "secret"), "tasks/1", address)


def test_an_upload_without_a_token_names_the_setting():
    with serve(b"image") as (url, _), pytest.raises(SufficeError, match="Set LABEL_STUDIO_API_KEY"):
        media.read_image(Client(url, ""), "tasks/1", "/data/upload/1/a.png")


@pytest.mark.parametrize("is_up", [True, False])
def test_an_image_is_not_blamed_while_the_server_is_down(pauses, is_up):
    with stand_in(lambda path: (200, {}, b"{}") if is_up and path == "/health" else (502, {}, b"")) as (url, _):
        with pytest.raises(SufficeError, match="502") as refusal:
            media.read_image(Client(url, "secret"), "tasks/1", "/data/upload/1/a.png")
        assert isinstance(refusal.value, ImageError) == is_up


def test_a_link_under_the_servers_other_name_is_asked_of_the_configured_one():
    with serve(b"image") as (url, ours), stand_in(lambda _: (401, {}, b"")) as (public, theirs):
        client = Client(url, "secret", [Host.of(public)])
        assert media.read_image(client, "tasks/1", f"{public}/data/local-files/?d=a.jpg") == b"image"
    assert (theirs, ours) == ([("/data/local-files/?d=a.jpg", None)], [("/data/local-files/?d=a.jpg", "Token secret")])


@pytest.mark.parametrize(
    "url",
    [
        "https://labels.test/studio/a",
        "http://labels.test:81/studio/a",
        "http://labels.test.other.test/studio/a",
        "http://labels.test@other.test/studio/a",
        "http://other.test\\@labels.test/studio/a",
        "http://labels.test/studios/a",
        "http://labels.test/studio/../a",
        "http://labels.test/studio/%2e%2e/a",
    ],
)
def test_addresses_that_only_resemble_the_servers_are_not_its_own(url):
    client = Client("http://labels.test/studio", "secret")
    assert client.owns("http://LABELS.test/studio/a?b") and not client.owns(url)


def test_a_refusal_is_explained():
    with stand_in(lambda _: (403, {}, b"")) as (url, _), pytest.raises(SufficeError, match=r"403.*may not read it"):
        media.read_image(Client(url, "secret"), "tasks/1", "/data/local-files/?d=a.jpg")


@pytest.mark.parametrize(
    ("address", "name"),
    [
        ("/data/local-files/?d=shots/a%20b.jpg", "a b.jpg (task 7)"),
        ("https://images.test/a.jpg?Signature=se/cret", "a.jpg (task 7)"),
        ("https://me:secret@images.test", "images.test (task 7)"),
        ("data:image/png;base64,AA/A", "task 7"),
    ],
)
def test_images_are_named_by_their_file(address, name):
    assert media.image_name(7, address) == name


def test_a_storage_that_fails_for_a_moment_does_not_cost_the_image(pauses):
    replies = iter([(424, {}, b"{}"), (200, {}, b"image")])
    with stand_in(lambda _: next(replies)) as (url, _):
        assert media.read_image(Client(url, "secret"), "tasks/1", "s3://bucket/a.jpg") == b"image"
