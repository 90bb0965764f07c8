"""Rounds on a live project: read it, plan what is left, write the plan, and report."""
