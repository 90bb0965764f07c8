"""Proposals in a live project: which model's to show, learning from the answers, and working ahead of the queue."""
