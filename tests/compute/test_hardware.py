import os
import platform
import subprocess
import sys

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from suffice import SufficeError
from suffice.compute.hardware import Hardware
from suffice.compute.int8 import Int8Linear
from suffice.settings import Settings

on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="Only an x86 processor has this.")


@pytest.mark.parametrize(
    ("machine", "gpus", "has_bfloat16", "chosen"),
    [
        ("x86_64", 0, False, "cpu in int8"),
        ("arm64", 0, False, "cpu in float32"),
        ("x86_64", 1, True, "cuda in bfloat16"),
        ("x86_64", 1, False, "cuda in float32"),
    ],
)
def test_auto_takes_the_quickest_that_the_machine_has(monkeypatch, machine, gpus, has_bfloat16, chosen):
    monkeypatch.setattr(platform, "machine", lambda: machine)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: gpus > 0)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: gpus)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda **_: has_bfloat16)
    assert str(Hardware.of(Settings())) == chosen
    assert str(Hardware.of(Settings(device="cpu", precision="float32"))) == "cpu in float32"


def test_what_the_machine_lacks_is_refused_with_the_remedy(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    with pytest.raises(SufficeError, match=r"no GPU called cuda:1.*SUFFICE_DEVICE=auto"):
        Hardware.of(Settings(device="cuda:1"))
    with pytest.raises(SufficeError, match="int8 needs the device cpu"):
        Hardware.of(Settings(device="cuda", precision="int8"))


def test_workers_and_pytorch_keep_to_the_cores_that_the_process_may_use():
    """The same count in joblib reads a container's quota, which a test cannot set."""
    script = (
        "import torch, suffice.compute.hardware; from suffice.runtime import threads;"
        "print(threads.CORES, torch.get_num_threads())"
    )
    limited = os.environ | {"LOKY_MAX_CPU_COUNT": "1"}
    assert subprocess.check_output([sys.executable, "-c", script], text=True, env=limited).split() == ["1", "1"]


@on_x86
@given(st.integers(1, 40), st.integers(1, 48), st.integers(0, 1000), st.booleans())
def test_eight_bit_products_stay_near_the_true_ones_for_tokens_of_any_scale(tokens, pairs, seed, is_extreme):
    random = torch.Generator().manual_seed(seed)
    weight, values = torch.randn(24, 2 * pairs, generator=random), torch.randn(tokens, 2 * pairs, generator=random)
    if is_extreme:  # every product is as large as it can be, which would overflow 16 bits
        weight, values = torch.ones_like(weight), torch.ones_like(values)
    values *= torch.logspace(-3, 3, tokens)[:, None]
    error = Int8Linear(weight, torch.zeros(24))(values) - values @ weight.T
    assert (error.abs() <= 0.03 * values.norm(dim=1)[:, None] * weight.norm(dim=1)).all()


@on_x86
def test_a_token_of_zeros_gives_the_bias():
    bias = torch.arange(3.0)
    assert torch.equal(Int8Linear(torch.ones(3, 4), bias)(torch.zeros(2, 1, 4)), bias.expand(2, 1, 3))
