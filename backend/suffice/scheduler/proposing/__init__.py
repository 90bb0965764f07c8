"""Proposals in a live project: which model's to show, learning from the answers, and working ahead of the queue.

A round does only the quick part. `sources.py` orders the project's sources by the time that they save, and `offers.py`
gives each open task the proposals of the best one that is ready. After the write, `chores.py` finds the next slow job.
That runs in the background, and then wakes the scheduler.
"""
