"""Measuring a data set and its annotators, from the tasks that more than one person has looked at."""
