"""Threads, priorities, caches, files and progress. Nothing here knows about annotation."""
