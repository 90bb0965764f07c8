"""Replaying `instances` projects with three simulated people, to see whether their quality is measured truly."""
