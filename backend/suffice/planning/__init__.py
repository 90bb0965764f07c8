"""Deciding what a budget buys. Nothing here does I/O, and docs/methods.md gives the reasons."""
