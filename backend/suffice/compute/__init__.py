"""What the pretrained networks share: the hardware that they run on, their layers, and a cache of their results."""
