"""The ML backend, which answers annotators' prompts while they wait."""
