"""One round of scheduling: read the project, account for the work done, plan the rest, apply."""
