"""Fetching, from servers of the tests' own on loopback."""

import gzip
import socket
import ssl
import subprocess
from pathlib import Path

import pytest

from suffice import SufficeError
from suffice.imaging import limits
from suffice.net import fetch as fetching
from suffice.net.addresses import Host, parse_hosts
from suffice.net.fetch import fetch
from tests.support.web import stand_in

LOOPBACK = parse_hosts("127.0.0.1")


def image(_):
    return 200, {}, b"image"


@pytest.fixture
def lookups(monkeypatch):
    """Names under .test lead to loopback, without a query. Gives those that were looked up."""
    asked, resolve = [], socket.getaddrinfo

    def getaddrinfo(name, *more, **named):
        asked.extend([name] * name.endswith(".test"))
        if name == "unknown.test":
            raise socket.gaierror
        return resolve("127.0.0.1" if name.endswith(".test") else name, *more, **named)

    monkeypatch.setattr(socket, "getaddrinfo", getaddrinfo)
    return asked


@pytest.mark.parametrize("name", ["127.0.0.1", "localhost", "127.1", "2130706433", "0x7f.0.0.1", "images.test"])
def test_a_private_host_is_not_even_asked_however_it_is_written(name, lookups):
    with stand_in(image) as (url, seen):
        with pytest.raises(SufficeError, match=r"not a public address.*SUFFICE_IMAGE_HOSTS"):
            fetch(url.replace("127.0.0.1", name))
        assert not seen and fetch(url.replace("127.0.0.1", name), LOOPBACK) == b"image"


def test_each_redirect_is_judged_anew():
    with stand_in(image) as (inner, seen), stand_in(lambda _: (302, {"Location": inner}, b"")) as (outer, _):
        with pytest.raises(SufficeError, match="not a public address"):
            fetch(outer, [Host.of(outer)])
        assert not seen and fetch(outer, [Host.of(outer), Host.of(inner)]) == b"image"


@pytest.mark.parametrize(
    ("place", "message"),
    [("file:///a.jpg", "not at an http"), ("data:,a", "not at an http"), ("/", "too many"), ("http://[", "ValueError")],
)
def test_a_redirect_that_leads_nowhere_is_named(place, message):
    with stand_in(lambda _: (302, {"Location": place}, b"")) as (url, _), pytest.raises(SufficeError, match=message):
        fetch(url, LOOPBACK)


def test_https_goes_to_the_address_that_was_checked_and_verifies_the_name(lookups, monkeypatch):
    subject = ["-subj", "/CN=images.test", "-addext", "subjectAltName=DNS:images.test"]
    command = ["openssl", "req", "-x509", "-nodes", "-newkey", "rsa:2048", "-keyout", "key", "-out", "cert", *subject]
    subprocess.run(command, check=True, capture_output=True)
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", "cert")
    (tls := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain("cert", "key")
    with stand_in(image, tls) as (url, _):
        assert fetch(url.replace("http://127.0.0.1", "https://images.test"), LOOPBACK) == b"image"
        assert lookups == ["images.test"]
        with pytest.raises(SufficeError, match="SSLError"):
            fetch(url.replace("http://127.0.0.1", "https://other.test"), LOOPBACK)


def test_a_proxy_is_given_only_names_that_are_public_or_listed(lookups, monkeypatch):
    with stand_in(image) as (proxy, seen):
        monkeypatch.setenv("http_proxy", proxy)
        for name in "images.test", "unknown.test":
            with pytest.raises(SufficeError, match="not a public address"):
                fetch(f"http://{name}/a")
        assert fetch("http://unknown.test/a", parse_hosts("*.test")) == b"image"
    assert seen == [("http://unknown.test/a", None)]


def test_only_the_urls_own_login_is_sent_and_no_error_repeats_it(monkeypatch):
    Path("netrc").write_text("default login admin password hush")
    monkeypatch.setenv("NETRC", "netrc")
    with stand_in(lambda path: None if "?" in path else image(path)) as (url, seen):
        fetch(url, LOOPBACK)
        with pytest.raises(SufficeError) as refusal:
            fetch(url.replace("//", "//me:hush@") + "/?Signature=hush", LOOPBACK)
    assert [login for _, login in seen] == [None, "Basic bWU6aHVzaA=="]
    assert "hush" not in str(refusal.value) and refusal.value.__cause__ is None


@pytest.mark.parametrize(
    ("headers", "body"),
    [
        ({"Content-Length": 10**12}, b""),
        ({"Content-Length": None}, bytes(3_000_000)),
        ({"Content-Encoding": "gzip"}, gzip.compress(bytes(3_000_000))),
    ],
    ids=["declared", "undeclared", "compressed"],
)
def test_a_download_ends_at_the_limit(monkeypatch, headers, body):
    monkeypatch.setattr(limits, "IMAGE_MEGABYTES", 2)
    with stand_in(lambda _: (200, headers, body)) as (url, _), pytest.raises(SufficeError, match="limit is 2 MB"):
        fetch(url, LOOPBACK)


def test_a_body_comes_whole_or_not_at_all():
    packed = gzip.compress(content := bytes(range(256)) * 10_000)
    with stand_in(lambda _: (200, {"Content-Encoding": "gzip"}, packed)) as (url, _):
        assert fetch(url, LOOPBACK) == content
    with stand_in(lambda _: (200, {"Content-Length": 9}, b"cut")) as (url, _), pytest.raises(SufficeError):
        fetch(url, LOOPBACK)


def test_a_silent_or_endless_host_is_given_up(monkeypatch):
    monkeypatch.setattr(fetching, "TIMEOUT", (5, 0.05))
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(SufficeError, match="cannot be fetched"):
        fetch(f"http://127.0.0.1:{silent.getsockname()[1]}", LOOPBACK)
    monkeypatch.undo()
    monkeypatch.setattr(fetching, "LONGEST_DOWNLOAD", -1)
    with stand_in(image) as (url, _), pytest.raises(SufficeError, match="takes over"):
        fetch(url, LOOPBACK)


def test_a_busy_host_is_asked_again_when_it_says(pauses):
    replies = iter([(503, {"Retry-After": 7}, b""), image("")])
    with stand_in(lambda _: next(replies)) as (url, _):
        assert fetch(url, LOOPBACK) == b"image" and pauses == [7]
