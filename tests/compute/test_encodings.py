import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import torch

from suffice import SufficeError
from suffice.compute import encodings
from suffice.compute.encodings import Encodings
from suffice.compute.hardware import Hardware

CPU, GPU = Hardware(torch.device("cpu"), "float32"), Hardware(torch.device("cuda"), "bfloat16")
FOLDER = Path("encodings")


def square(shade, side=8):
    return np.full((side, side, 3), shade, np.uint8)


class Network:
    """Stands in for a network. It needs no device, and notes the batches that it gets."""

    def __init__(self):
        self.batches = []

    def encode(self, squares, pause):
        self.batches.append(np.stack(squares))
        return [{"twice": 2.0 * each} for each in squares]

    def restarted(self, name="network", hardware=CPU):
        return Encodings(name, self.encode, hardware, in_memory=10**6)


@pytest.fixture
def network():
    return Network()


def test_only_a_kept_encoding_outlives_a_restart(network):
    first = network.restarted()
    first.of(square(1), FOLDER)
    first.of(square(2), FOLDER)
    first.of(square(2), FOLDER, keep=True)
    second = network.restarted()
    assert second.of(square(2), FOLDER)["twice"].mean() == 4 and len(network.batches) == 2
    assert second.of(square(1), FOLDER)["twice"].mean() == 2 and len(network.batches) == 3


def test_other_weights_or_another_precision_never_get_a_kept_encoding(network):
    for name, hardware in ("one", CPU), ("other", CPU), ("one", Hardware(CPU.device, "int8")):
        network.restarted(name, hardware).of(square(1), FOLDER, keep=True)
    assert len(network.batches) == 3


def test_the_folder_stays_within_its_bound_and_loses_what_was_kept_longest_ago(network, monkeypatch):
    def keep(shade):
        for path in FOLDER.glob("*"):
            os.utime(path, (0, path.stat().st_mtime - 10))
        network.restarted().of(square(shade), FOLDER, keep=True)

    keep(1)
    monkeypatch.setattr(encodings, "ON_DISK", 2.5 * next(FOLDER.iterdir()).stat().st_size)
    for shade in 2, 1, 3, 1, 2:
        keep(shade)
        assert len(list(FOLDER.iterdir())) == 2
    assert [batch.mean() for batch in network.batches] == [1, 2, 3, 2]


def test_a_damaged_file_is_made_again(network):
    network.restarted().of(square(1), FOLDER, keep=True)
    (path,) = FOLDER.iterdir()
    path.write_bytes(path.read_bytes()[:100])
    for _ in range(2):
        assert network.restarted().of(square(1), FOLDER, keep=True)["twice"].mean() == 2
    assert len(network.batches) == 2


def test_a_folder_that_cannot_be_written_costs_only_a_warning(network, caplog):
    FOLDER.write_text("A file is in the way.")
    assert network.restarted().of(square(1), FOLDER, keep=True)["twice"].mean() == 2
    assert "is not kept" in caplog.text


def test_on_a_gpu_each_thread_gets_its_own_encoding_whatever_the_sizes(network):
    cache, asked = network.restarted(hardware=GPU), [square(shade, 8 + shade % 2) for shade in range(40)]
    with ThreadPoolExecutor(16) as pool:
        found = list(pool.map(cache.of, asked))
    assert all(np.array_equal(each["twice"], 2 * picture) for each, picture in zip(found, asked, strict=True))
    assert sum(map(len, network.batches)) == 40


def test_a_full_gpu_is_a_clear_error_and_the_next_image_is_tried_anew(network):
    def encode(squares, pause):
        if squares[0].mean() == 1:
            raise torch.OutOfMemoryError("CUDA out of memory.")
        return network.encode(squares, pause)

    cache = Encodings("network", encode, GPU, in_memory=10**6)
    with pytest.raises(SufficeError, match=r"has run out of memory.*SUFFICE_DEVICE=cpu"):
        cache.of(square(1))
    assert cache.of(square(2))["twice"].mean() == 4
