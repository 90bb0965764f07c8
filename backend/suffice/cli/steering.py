"""The commands `budget`, `pause`, `resume` and `review`, which do what the buttons of the project's page do."""

from typing import Annotated

from typer import Argument, Option

from suffice.cli import console, options
from suffice.errors import SufficeError
from suffice.reports import ResultTable
from suffice.reports import steering as words
from suffice.scheduler.steering import Steering, set_paused
from suffice.workspace import Workspace

Yes = Annotated[bool, Option("--yes", "-y", help="Go ahead without asking.")]


def budget(
    project: options.ProjectArgument,
    amount: Annotated[str, Argument(metavar="AMOUNT", help="The project's new total, such as 12h or 150usd.")],
    yes: Yes = False,
) -> None:
    """Show what another budget would buy, and then change to it."""
    steering = _open(project)
    present, wanted = steering.plans_for(amount)
    console.print_tables([ResultTable(steering.project.title, words.budget_rows(present, wanted))], as_json=False)
    _ask(words.on_budget(wanted), yes)
    console.say(steering.set_budget(amount))


def pause(project: options.ProjectArgument) -> None:
    """Withhold every task that nobody has begun, until `resume`."""
    workspace = Workspace()
    console.say(set_paused(workspace, workspace.project(project).key, True))


def resume(project: options.ProjectArgument) -> None:
    """Open a paused project's queue again."""
    workspace = Workspace()
    console.say(set_paused(workspace, workspace.project(project).key, False))


def review(
    project: options.ProjectArgument,
    task: Annotated[list[str] | None, Option(metavar="ID", help="A task to review. Repeatable.")] = None,
    person: Annotated[list[str] | None, Option(metavar="NAME", help="Review all this person's answers.")] = None,
    withdraw: Annotated[bool, Option("--withdraw", help="Take back such an order.")] = False,
    yes: Yes = False,
) -> None:
    """Show what a review of some answers would cost, and then send them to another person."""
    if not (task or person):
        raise SufficeError("Say what to review, with --task or --person.")
    steering = _open(project)
    if withdraw:
        console.say(steering.withdraw_reviews(task or (), person or ()))
        return
    order = steering.review_order(task or (), person or ())
    _ask(words.on_reviews(order), yes)
    console.say(steering.order_reviews(order))


def _open(address: str) -> Steering:
    workspace = Workspace()
    return Steering(workspace, workspace.project(address), console.track_if_slow)


def _ask(sentences: list[str], yes: bool) -> None:
    console.say(" ".join(sentences))
    if not (yes or console.user_agrees()):
        raise SufficeError("Nothing was changed. To go ahead without being asked, add --yes.")
