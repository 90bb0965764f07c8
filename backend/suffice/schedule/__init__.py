"""Reading a project, accounting for the work done, planning the rest and applying that: once, or in `loop`."""
