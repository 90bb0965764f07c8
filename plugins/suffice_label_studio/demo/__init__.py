"""A real Label Studio and Suffice on loopback, for the demo and for the tests."""
