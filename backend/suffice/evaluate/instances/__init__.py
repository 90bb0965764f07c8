"""Replaying whole `instances` projects, with a simulated annotator who makes mistakes.

The real proposer learns from the simulated answers, once for each set and seed. The real planner then spends each
budget with those proposals. Each method's figure is the seconds an object at which it is as good as `box_each`:

- `suffice` is the scheduler, and `always_checking` is the same with `--tool check`.
- `box_each` draws a box for each object, and corrects nothing.
- `perfect_knowledge` checks or draws each image, whichever truly turns out better, and corrects by the true IoU.

With `--pilot`, eight teams whose prices differ at random draw the pilot, get a quote, and finish the project.
"""
