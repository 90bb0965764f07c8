"""Who may call the backend, and with how much."""

import re
import socket
import stat
import threading
from pathlib import Path

import pytest
import requests
from waitress import wasyncore

from suffice import SufficeError
from suffice.net import password
from suffice.web import serve
from suffice.web.app import create_app
from suffice.workspace import Workspace
from suffice_label_studio.demo import processes
from tests.support.web import LOGIN, caller

SECRET = {password.WEBHOOK_HEADER: password.webhook_secret(LOGIN[1])}


@pytest.fixture
def home(monkeypatch, tmp_path):
    """Without a password."""
    monkeypatch.delenv("SUFFICE_PASSWORD")
    monkeypatch.setenv("SUFFICE_HOME", str(tmp_path))
    return tmp_path


@pytest.mark.parametrize(
    "stranger",
    [
        {},
        {"auth": ("suffice", "wröng")},
        {"auth": ("other", LOGIN[1])},
        {"auth": ("suffice", SECRET[password.WEBHOOK_HEADER])},
        {"headers": {"Authorization": f"Bearer {LOGIN[1]}"}},
        {"headers": {"Authorization": "Basic ?", password.WEBHOOK_HEADER: "é"}},
    ],
)
def test_every_route_but_health_needs_the_password(stranger):
    app = create_app(Workspace())
    routes = {rule.rule: min(rule.methods - {"HEAD", "OPTIONS"}) for rule in app.url_map.iter_rules()}
    replies = {path: app.test_client().open(path, method=method, **stranger) for path, method in routes.items()}
    assert {path for path, reply in replies.items() if reply.status_code != 401} == {"/", "/health"}
    assert replies["/status"].www_authenticate.type == "basic" and "password" in replies["/predict"].json["error"]


def test_the_webhooks_secret_opens_the_webhook_alone():
    web = create_app(Workspace()).test_client()
    assert web.post("/webhook", json={}, headers=SECRET).status_code == 200
    assert web.post("/webhook", json={"action": "START_TRAINING"}, auth=LOGIN).status_code == 200
    assert web.get("/status", headers=SECRET).status_code == 401 and web.get("/status", auth=LOGIN).status_code == 200


def test_a_running_backend_takes_up_a_new_password_and_never_falls_open(home):
    web = create_app(Workspace()).test_client()
    assert web.get("/status").status_code == 200
    made = password.ensure(home)
    assert stat.S_IMODE((home / "password").stat().st_mode) == 0o600 and password.ensure(home) == made
    assert web.get("/status", auth=("suffice", made)).status_code == 200
    (home / "password").unlink()
    assert web.get("/status").status_code == 401


def test_a_password_file_is_read_as_editors_save_it_and_a_weak_one_is_not_repeated(home):
    (home / "password").write_text("long enough now\r\n", encoding="utf-8-sig")
    assert password.read(home) == "long enough now"
    (home / "password").write_text("hush")
    with pytest.raises(SufficeError, match="at least 12") as refusal:
        password.read(home)
    assert "hush" not in str(refusal.value)


def test_listening_beyond_loopback_needs_a_password_or_the_flag(home, run, monkeypatch):
    def listen(_, guarded):
        raise SufficeError(f"Would listen, guarded {guarded}.")

    monkeypatch.setattr(serve, "_listen", listen)
    command = "serve", "--host", "0.0.0.0"
    assert all(word in run(*command, check=False).refusal for word in ("SUFFICE_PASSWORD", "--no-auth"))
    assert "guarded False" in run(*command, "--no-auth", check=False).refusal
    monkeypatch.setenv("SUFFICE_PASSWORD", LOGIN[1])
    assert "guarded True" in run(*command, check=False).refusal
    assert create_app(Workspace(), guarded=False).test_client().get("/status").status_code == 200


@pytest.mark.parametrize("route", ["/predict", "/webhook"])
def test_a_request_just_over_the_limit_is_told_the_limit(route):
    Path("suffice.toml").write_text("request_megabytes = 0.5")
    under, over = (caller().post(route, data=b" " * size, mimetype="application/json") for size in (500_000, 500_001))
    assert (under.status_code, over.status_code) == (400, 413) and "limit of 0.5 MB" in over.json["error"]


@pytest.mark.parametrize("route", ["/predict", "/setup", "/webhook"])
@pytest.mark.parametrize(
    ("body", "cause"),
    [(b"[" * 100_000, "nested too deeply|recursion limit"), (b"[" + b"[]," * 5_000_000, "more lists and objects")],
    ids=["deep", "wide"],
)
def test_json_that_is_little_but_brackets_is_refused(route, body, cause):
    reply = caller().post(route, data=body, mimetype="application/json")
    assert reply.status_code == 400
    assert re.search(cause, reply.json["error"])


@pytest.mark.parametrize("header", ["Content-Length: 200000000", "Transfer-Encoding: chunked"])
def test_a_strangers_large_body_is_refused_before_it_is_sent(monkeypatch, header):
    monkeypatch.setenv("SUFFICE_PORT", str(port := processes.free_port()))
    monkeypatch.setattr(serve, "CONNECTIONS", 8)
    server = serve._listen(Workspace(), guarded=True)
    threading.Thread(target=server.run, daemon=True).start()
    try:
        with socket.create_connection(("127.0.0.1", port), timeout=60) as stranger:
            stranger.sendall(f"POST /predict HTTP/1.1\r\nHost: here\r\n{header}\r\n\r\n".encode())
            assert stranger.recv(1000).startswith(b"HTTP/1.1 401")
        large = {"json": {"padding": " " * 2_000_000}, "timeout": 60}
        assert requests.post(f"http://127.0.0.1:{port}/setup", auth=LOGIN, **large).ok
        assert requests.post(f"http://127.0.0.1:{port}/webhook", headers=SECRET, **large).ok
    finally:
        server.trigger.pull_trigger(lambda: wasyncore.close_all(server._map))
        server.task_dispatcher.shutdown()
