"""The codec against label-studio-sdk's, which runs in Label Studio's environment because of its pins."""

import json
import subprocess

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from suffice import SufficeError
from suffice_label_studio.demo import studio
from suffice_label_studio.results import rle

REFERENCE = """
import json, sys
import numpy as np
from label_studio_sdk.converter import brush
for line in sys.stdin:
    request = json.loads(line)
    encoded = brush.mask2rle(np.array(request["mask"], np.uint8))
    print(json.dumps({"encoded": encoded, "decoded": brush.decode_rle(request["code"]).tolist()}), flush=True)
"""


@pytest.fixture(scope="module")
def sdk():
    command = [studio.install() / "python", "-c", REFERENCE]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

        def ask(**request):
            print(json.dumps(request), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        yield ask


# Run lengths in pixels, around every point where the code changes its width or must split a run.
runs = st.integers(1, 70) | st.sampled_from([2, 3, 4, 5, 64, 65, 16383, 16384, 16385, 32769])


@pytest.mark.slow
@given(st.lists(runs, min_size=1, max_size=8), st.booleans(), st.integers(1, 40))
@example([15], True, 5)
def test_both_directions_agree_with_the_sdk(sdk, lengths, first, width):
    flat = np.repeat(np.resize([first, not first], len(lengths)), lengths)
    mask = np.resize(flat, (-(-len(flat) // width), width))
    reference = sdk(mask=(mask * 255).tolist(), code=rle.encode(mask))

    assert (np.reshape(reference["decoded"], (*mask.shape, 4)) == mask[..., None] * 255).all()
    assert (rle.decode(reference["encoded"], *mask.shape) == mask).all()


def test_every_form_of_a_mask_gives_one_code():
    mask = np.eye(3, 5, dtype=np.uint8)
    assert rle.encode(mask) == rle.encode(mask * 255) == rle.encode(mask > 0)


def test_runs_of_differing_values_are_read():
    header = f"{8:032b}{7:05b}" + "".join(f"{width - 1:04b}" for width in rle.WIDTHS)
    run = "0" + "00" + "111" + "".join(f"{value:08b}" for value in (9, 9, 9, 200, 9, 9, 9, 40))
    assert rle.decode(np.packbits([int(bit) for bit in header + run]).tolist(), 1, 2).tolist() == [[True, False]]


@pytest.mark.parametrize(
    "damage", [lambda code: code[:-2], lambda code: [1, *code], lambda code: [300], lambda _: None]
)
def test_a_damaged_code_is_refused(damage):
    with pytest.raises(SufficeError, match="damaged"):
        rle.decode(damage(rle.encode(np.eye(3))), 3, 3)
