"""Both servers' clients, against a server that fails as it is told to."""

import time
from email.utils import formatdate

import pytest

from suffice import SufficeError
from suffice_cvat.api.client import CvatClient
from suffice_label_studio.api.client import Client as LabelStudio
from suffice_label_studio.demo.processes import free_port
from tests.support.web import stand_in

DONE = 200, {"Content-Type": "application/json"}, b"{}"


def on_label_studio(url, method):
    return LabelStudio(url, "hush").call(method, "/api/tasks/1/")


def on_cvat(url, method):
    return CvatClient(url, "hush").call({"GET": "tasks.retrieve", "PATCH": "tasks.partial_update"}[method], id=1)


@pytest.fixture(params=[on_label_studio, on_cvat])
def call(request):
    return request.param


@pytest.fixture
def attempts(call, pauses):
    def attempts(method, *failures):
        """How often the request arrived, and whether it succeeded in the end."""
        replies = iter([*failures, DONE])
        with stand_in(lambda _: next(replies)) as (url, seen):
            try:
                call(url, method)
            except SufficeError as error:
                assert "hush" not in str(error)
                return len(seen), False
        return len(seen), True

    return attempts


def test_a_read_is_repeated_with_growing_pauses_and_then_given_up(attempts, pauses):
    assert attempts("GET", (502, {}, b""), None, (500, {}, b"")) == (4, True)
    assert 1 <= pauses[0] < 2 <= pauses[1]
    assert attempts("GET", *[(503, {}, b"")] * 9) == (4, False)


@pytest.mark.parametrize("failure", [None, (500, {}, b""), (504, {}, b""), (503, {"Retry-After": 1}, b"")])
def test_a_write_that_may_have_landed_is_not_repeated(attempts, failure):
    assert attempts("PATCH", failure) == (1, False)


def test_a_write_that_was_turned_away_waits_as_long_as_it_is_told(attempts, pauses):
    waits = 30, formatdate(time.time() + 100, usegmt=True), "soon"
    assert attempts("PATCH", *((429, {"Retry-After": each}, b"") for each in waits)) == (4, True)
    assert pauses[0] == 30 and 40 < pauses[1] <= 100 and pauses[2] < 3


def test_a_long_wait_is_not_cut_short_but_given_up(attempts, pauses):
    assert attempts("GET", (429, {"Retry-After": 3600}, b"")) == (1, False) and not pauses


def test_a_refusal_or_a_redirect_is_final(attempts):
    assert attempts("GET", (404, {}, b"{}")) == attempts("GET", (302, {"Location": "/other"}, b"")) == (1, False)


def test_a_write_that_found_nobody_listening_is_tried_again(call, pauses):
    with pytest.raises(SufficeError, match="does not answer"):
        call(f"http://127.0.0.1:{free_port()}", "PATCH")
    assert len(pauses) == 2


def test_a_login_in_the_servers_address_is_refused_and_not_repeated(call):
    with stand_in(lambda _: DONE) as (url, seen), pytest.raises(SufficeError, match="without a login") as refusal:
        call(url.replace("//", "//me:hush@"), "GET")
    assert not seen and "hush" not in str(refusal.value)
