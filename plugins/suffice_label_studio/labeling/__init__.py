"""Reading a labeling config, and adding Suffice's tags to it."""
