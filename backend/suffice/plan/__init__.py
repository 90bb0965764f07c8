"""The budget, what work costs, and the solver. Arrays in, arrays out, no I/O."""
