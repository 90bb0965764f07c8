"""The scheduler: observe the answers, update the beliefs, decide what to buy next. docs/methods.md has the reasons."""
