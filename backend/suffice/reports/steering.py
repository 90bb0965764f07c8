"""What a change would do, in words. An admin reads them before agreeing, on the page or in the terminal."""

from suffice.planning.plan import Plan
from suffice.reports.plan import figures
from suffice.reports.remarks import reason
from suffice.scheduler.steering import ReviewOrder


def budget_rows(present: Plan | None, wanted: Plan) -> list[dict[str, object]]:
    """Return a table of what the two budgets are forecast to buy."""
    columns = {name: _bought(plan) for name, plan in {"now": present, "with the new budget": wanted}.items() if plan}
    return [{"forecast": row, **{name: cells[row] for name, cells in columns.items()}} for row in _bought(wanted)]


def on_budget(wanted: Plan) -> list[str]:
    sentences = [reason(wanted, figures(wanted)), "A withheld task counts 0 in the mean IoU."]
    if wanted.spent >= wanted.budget.seconds:
        sentences[0] = "That budget is spent already, so only the work that someone has begun would stay open."
    return sentences


def on_reviews(order: ReviewOrder) -> list[str]:
    price = order.plan.budget.describe(order.seconds)
    sentences = [f"Answers to review: {order.answers:,}. That takes about {price} from the budget."]
    if order.funded < order.answers:
        sentences.append(f"The budget has room for {order.funded:,} of them now. The others wait until it has more.")
    if order.people:
        sentences.append("That person's later answers are reviewed too, until you withdraw the order.")
    return sentences


def _bought(plan: Plan) -> dict[str, str]:
    found, amount = figures(plan), plan.budget.describe
    tools = ", ".join(f"{count:,} by {tool}" for tool, count in found["tools"].items() if count)
    return {
        "Budget": str(plan.budget),
        "Spent so far": amount(plan.spent),
        "Still to spend": amount(plan.total - plan.spent),
        "Tasks in the queue": tools or "0",
        "Tasks with further annotators": f"{found['several_annotators']:,}",
        "Corrections and reviews": f"{found['follow_ups']:,}",
        "Tasks withheld": f"{found['withheld']:,}",
        "Mean IoU": "unknown" if found["expected_iou"] is None else f"{found['expected_iou']:.3f}",
    }
