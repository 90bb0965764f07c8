"""Connecting a project, checking it, completing its answers and disconnecting it."""
