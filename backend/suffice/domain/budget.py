"""A budget as people type it: time, or money with an hourly rate."""

import re
from dataclasses import dataclass

from suffice.errors import SufficeError
from suffice.schemas import stored

UNITS = {
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 3600),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 60),
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1),
}
SYMBOLS = {"$": "usd", "€": "eur", "£": "gbp", "₹": "inr"}
# A list, because any three letters would also take `10day` for money.
CURRENCY = (
    "aed|ars|aud|bdt|brl|cad|chf|clp|cny|cop|czk|dkk|egp|eur|gbp|hkd|huf|idr|ils|inr|jpy|kes|krw|mxn|myr|ngn"
    "|nok|nzd|php|pkr|pln|ron|rub|sar|sek|sgd|thb|try|twd|uah|usd|vnd|zar"
)
NUMBER = r"(?:\d+(?:\.\d*)?|\.\d+)"
EXAMPLES = "Give time (90m, 10h, 1h30m) or money (120usd, with --hourly-rate)."


@stored("seconds", "hourly_rate", "currency")
@dataclass(frozen=True)
class Budget:
    """An amount of annotator time, with the rate and the currency in which to show it as money."""

    seconds: float
    hourly_rate: float | None = None
    currency: str = ""

    def __str__(self) -> str:
        return self.describe(self.seconds)

    def money(self, seconds: float) -> float:
        """Return the price of so much work, which is 0 without a rate."""
        return seconds / 3600 * (self.hourly_rate or 0)

    def describe(self, seconds: float, money: float | None = None) -> str:
        """Write an amount of work as time, and as money too where the rate is known."""
        if self.hourly_rate is None:
            return duration(seconds)
        amount = f"{self.money(seconds) if money is None else money:,.2f}"
        return f"{duration(seconds)} ({f'{amount} {self.currency.upper()}' if self.currency else f'costs {amount}'})"


def parse_budget(text: str, hourly_rate: float | None) -> Budget:
    """Read a budget in time, such as 1h30m, or in money, such as 120usd."""
    compact = re.sub(r"\s*([^\d\s.]+)\s*", r"\1", text.strip().lower()).translate(str.maketrans(SYMBOLS))
    if "," in compact:
        raise SufficeError(f"The comma in the budget {text!r} is unclear. Write 1200 or 1.2.")
    if re.fullmatch(NUMBER, compact):
        raise SufficeError(f"The budget {text!r} has no unit, so it is unclear. {EXAMPLES}")
    if re.fullmatch(f"{NUMBER}({CURRENCY})|({CURRENCY}){NUMBER}", compact):
        if hourly_rate is None:
            raise SufficeError(f"The budget {text!r} is money. Give the price of an hour with --hourly-rate.")
        currency = re.sub(NUMBER, "", compact)
        return Budget(float(compact.replace(currency, "")) * 3600 / hourly_rate, hourly_rate, currency)
    parts = re.findall(f"({NUMBER})([a-z]+)", compact)
    if not parts or "".join(map("".join, parts)) != compact or any(unit not in UNITS for _, unit in parts):
        raise SufficeError(f"The budget {text!r} cannot be read. {EXAMPLES}")
    return Budget(sum(float(amount) * UNITS[unit] for amount, unit in parts), hourly_rate)


def duration(seconds: float) -> str:
    """Write seconds in the form that `parse_budget` reads.

    >>> duration(5405)
    '1h 30m 5s'
    """
    minutes, whole = divmod(round(seconds), 60)
    parts = zip((*divmod(minutes, 60), whole), "hms", strict=True)
    return " ".join(f"{amount}{unit}" for amount, unit in parts if amount) or "0s"
