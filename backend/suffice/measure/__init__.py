"""Measuring a data set and its annotators, from the tasks that more than one person has looked at.

`consensus/sightings.py` lines up all looks at one image, object by object. `claims.py` adds what the proposer sees,
and `evidence.py` counts like places together. `mistakes.py` and `outlines.py` fit each person's odds to those counts.
From that fit come the weights for fusing (`trust.py`), a task's suspicions (`risks.py`) and the ranges (`draws.py`).
"""
