from typing import Annotated

import pytest
import typer.main

from suffice.cli import app, options
from suffice.settings import Settings


def parameters(command, name="suffice"):
    """Yield every parameter of a command and of those below it, with its command's name."""
    for parameter in command.params:
        yield name, parameter
    for child_name, child in getattr(command, "commands", {}).items():
        yield from parameters(child, f"{name} {child_name}")


def strays(application):
    """Return the parameters whose flag is a setting's although their name is not, or the other way round."""
    found = []
    for command, parameter in parameters(typer.main.get_command(application)):
        flagged = parameter.opts[0].removeprefix("--").replace("-", "_")
        if flagged != parameter.name and {flagged, parameter.name} & Settings.model_fields.keys():
            found.append((command, parameter.name))
    return found


def test_every_flag_of_a_setting_reaches_that_setting():
    assert strays(app) == []


def test_a_renamed_parameter_is_noticed():
    application = typer.Typer(add_completion=False)

    @application.command()
    def command(threshold: Annotated[float | None, options.setting("quality", "Renamed.")] = None):
        pass

    assert strays(application) == [("suffice", "threshold")]


def test_an_option_for_no_setting_is_refused():
    with pytest.raises(KeyError):
        options.setting("threshold", "There is no such setting.")


@pytest.mark.parametrize(
    ("name", "unset", "shown"),
    [
        ("quality", None, "Help. [default: 0.85]"),
        ("mask_earlier_boxes", None, "Help. [default: no]"),
        ("label", "the first", "Help. [default: the first]"),
        ("budget", None, "Help."),
    ],
)
def test_help_shows_the_default_of_the_setting(name, unset, shown):
    assert options.setting(name, "Help.", unset=unset).help == shown


@pytest.mark.parametrize(("names", "text"), [("a", "a"), ("ab", "a or b"), ("abc", "a, b or c")])
def test_choices_are_joined_as_in_a_sentence(names, text):
    assert options.either(list(names)) == text
