"""Connecting a project, checking it and disconnecting it, and making a judging project."""
