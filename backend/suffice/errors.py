"""Errors that a user can mend. Each message names the cause and the remedy."""

from dataclasses import dataclass

from pydantic import ValidationError


class SufficeError(Exception):
    """The input is bad, or a server refused. Commands print the message as one line."""


class ImageError(SufficeError):
    """One image cannot be fetched, decoded or used. A batch reports it and carries on.

    The code that raises it seldom knows the image's name. So the message is a predicate with no subject and no full
    stop, such as "cannot be fetched (too many redirects)", and the code that catches it completes the sentence:

        log.warning("%s is left out: it %s.", task.name, error)

    To find where a message comes from, search for its words after "it". Code that knows the file, as `load_image`
    does, raises the error again with a whole message.
    """


class TooLarge(ImageError):
    """One image is beyond the limits on bytes or pixels."""


class TooFewLabels(SufficeError):
    """The data hold too few of the labels that the forecast models are trained on."""


class OutOfReach(SufficeError):
    """No plan reaches the IoU that was asked for. `most` is the highest that one does."""

    def __init__(self, message: str, most: float) -> None:
        super().__init__(message)
        self.most = most


class StoreError(SufficeError):
    """The store is damaged, or its disk is full. No input is at fault."""


class DamagedRecord(SufficeError):
    """Something that Suffice stored has been changed by another hand, and no longer fits its schema."""


class PromptError(SufficeError, ValueError):
    """A box, contour or click marks nothing in the image."""


class UnknownTool(SufficeError, ValueError):
    """A flag, a table or a stored record names a tool that is not installed."""


@dataclass(frozen=True)
class InputProblem:
    """The first thing that pydantic found wrong with an input, in the parts from which a message is made."""

    path: tuple[str, ...]  # the keys and indices that lead to the value; empty for the input as a whole
    reason: str  # without a full stop
    value: object
    is_unknown_key: bool

    @classmethod
    def first_in(cls, error: ValidationError) -> "InputProblem":
        """Pick the first problem out of pydantic's error."""
        first = error.errors()[0]
        # Pydantic puts "Value error, " before the words of our own validators.
        reason = str(first["ctx"]["error"]) if first["type"] == "value_error" else first["msg"]
        return cls(tuple(map(str, first["loc"])), reason, first["input"], first["type"] == "extra_forbidden")


def bad_request(error: ValidationError) -> SufficeError:
    """Return the error for a request whose body does not fit its schema."""
    problem = InputProblem.first_in(error)
    return SufficeError(f"The request's {'.'.join(problem.path) or 'body'}: {problem.reason}.")
