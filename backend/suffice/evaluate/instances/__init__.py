"""Replaying whole `instances` projects, with a simulated annotator who makes mistakes."""
