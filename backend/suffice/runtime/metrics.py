"""What a process counts and times, for the backend's /metrics."""

from typing import Literal, get_args

from prometheus_client import CollectorRegistry, Counter, Histogram

Activity = Literal["prompt", "prediction", "round", "request"]

PROMPT_SECONDS = 0.1, 0.25, 0.5, 1, 2, 5, 10, 30
ROUND_SECONDS = 1, 2, 5, 10, 30, 60, 300, 1800


class Metrics:
    """Holds the counts and times since the process started. Threads may share it."""

    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        self.prompts = Histogram(
            "suffice_prompt_seconds",
            "Time to answer a prompt in the editor.",
            buckets=PROMPT_SECONDS,
            registry=registry,
        )
        self.rounds = Histogram(
            "suffice_round_seconds",
            "Time of a scheduler's round.",
            ["project"],
            buckets=ROUND_SECONDS,
            registry=registry,
        )
        self._errors = Counter("suffice_errors", "Failures, by what failed.", ["activity"], registry=registry)
        for activity in get_args(Activity):  # so that a rate exists before the first failure
            self._errors.labels(activity)

    def count_error(self, activity: Activity) -> None:
        self._errors.labels(activity).inc()
