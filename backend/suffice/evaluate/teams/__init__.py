"""Replaying `instances` projects with three simulated people, to see whether their quality is measured truly.

One team of three is careful. In the other, one person misses 40 % of the objects other than an image's largest, and one
always confuses two classes. One image in twenty has ground truth, and `--quality-share` is 0.15. The columns are:

- `error`, `bias` and `in_range` hold the measured quality against the export's true quality. `error_of_confidence` is
  the same error for the engine's mean confidence.
- `careless_named`, `confused_named` and `both_named` are the shares of the runs with the right warning within 30 of
  that person's answers. `wrong_warning` and `in_a_careful_team` are the shares with a warning that does not fit.
- `suffice`, `random_opinions` and `perfect_knowledge` are the shares of the missed and misclassed objects that are
  mended in the same time by the scheduler, by random second opinions, and by flawless reviews of the worst answers.
"""
