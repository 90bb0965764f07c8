"""Learning a team's objects from its answers, and proposing them in new images.

`learning.py` is where training starts, and `proposer.py` where proposing does. An image passes through `encoder.py`,
`network.py`, `decoding.py` and `refining.py`, and `outlining.py` then has the engine make its masks.

These did not raise the boxes' F1 on the tuning images: three times the steps, cells of 4 pixels, more channels or
blocks of DINOv2, more dropout, and zooming or turning the features. DINOv2 at 224 pixels lost 0.025, and leaving out
SAM's features 0.07. A second head that refines each box gained less than SAM's second opinion, which adds 0.07.
"""
