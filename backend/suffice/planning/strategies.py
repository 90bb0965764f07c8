"""The ways of spending a budget that covers every task's fewest answers. docs/methods.md has their objectives."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from suffice.errors import SufficeError
from suffice.planning import disagreement, knapsack, options
from suffice.planning.demand import INTERPRETATIONS, Allocation, Demand, coverage
from suffice.planning.options import SURE, JointOptions
from suffice.planning.upgrades import SLACK, OptionTable, UpgradeSteps
from suffice.settings import Settings

Purchases = tuple[UpgradeSteps, Callable[[np.ndarray], Allocation]]  # the steps, and what a choice among them buys


@dataclass(frozen=True)
class Strategy(ABC):
    """What counts as value, and how the most of it is bought."""

    settings: Settings

    name: ClassVar[str]
    looks_again: ClassVar[bool] = False  # whether it buys corrections and random second opinions

    @abstractmethod
    def allocate(self, demand: Demand, budget: float) -> Allocation:
        """Spend a budget that covers each task's fewest answers with its quickest tool."""

    @abstractmethod
    def purchases(self, demand: Demand) -> Purchases:
        """Return all that it would buy, in the order in which a growing budget buys it."""

    @abstractmethod
    def value(self, demand: Demand, tool: np.ndarray, added: np.ndarray) -> np.ndarray:
        """Return what so many further answers with that tool are worth on each task, for the order of the queue."""

    @property
    def buys_opinions(self) -> bool:
        return self.settings.extra_annotators > 0

    def returns(self, demand: Demand, tool: np.ndarray, added: np.ndarray) -> np.ndarray:
        """Return each task's value a second."""
        values, costs = self.value(demand, tool, added), demand.cost(tool, added)
        return np.asarray(np.divide(values, costs, out=np.zeros(len(costs)), where=costs > 0))

    def check(self) -> None:  # noqa: B027
        """Refuse settings with which it cannot spend a budget."""

    def attain(self, demand: Demand, wanted: float) -> Allocation:
        """Return the cheapest tools that add a summed IoU of `wanted`, or else the most that they can."""
        found = knapsack.cheapest(_tools_table(demand, demand.improvements), wanted)
        return replace(demand.answers_only(found.choice, demand.fewest), gap=found.gap, price=found.price)


class Joint(Strategy):
    """Tools, opinions and corrections together, for the most IoU and the most interpretations."""

    name = "joint"
    looks_again = True

    @property
    def buys_opinions(self) -> bool:
        return super().buys_opinions and self.settings.balance > 0

    def allocate(self, demand: Demand, budget: float) -> Allocation:
        return options.choose(
            self._worthwhile(demand),
            self._opinion_worth,
            lambda tables, share: knapsack.fill(tables, share * budget),
            budget,
        )

    def attain(self, demand: Demand, wanted: float) -> Allocation:
        return options.choose(
            replace(_with_likely_opinions(demand), most=demand.fewest),
            self._opinion_worth,
            lambda tables, share: knapsack.fill_to(tables, share * wanted),
        )

    def purchases(self, demand: Demand) -> Purchases:
        found = JointOptions.of(self._worthwhile(demand), self._opinion_worth)
        return UpgradeSteps.best_first(*found.tables), found.allocation

    def value(self, demand: Demand, tool: np.ndarray, added: np.ndarray) -> np.ndarray:
        first = np.minimum(demand.answered == 0, added)
        people = demand.answered + first
        opinions = disagreement.worth(demand.dispute, people, added - first, self.settings.kind)
        return np.asarray(first * demand.improvement(tool) + self.settings.balance * opinions)

    def _opinion_worth(self, demand: Demand, opinions: np.ndarray) -> np.ndarray:
        people = demand.answered + demand.fewest
        worth = disagreement.worth(demand.dispute, people, opinions, self.settings.kind)
        return np.asarray(self.settings.balance * worth)

    def _worthwhile(self, demand: Demand) -> Demand:
        """Rule out opinions where people will probably agree, and tools that cost more than one that is sure."""
        sure = np.where(demand.usable & (demand.chance >= SURE), demand.seconds, np.inf).min(axis=1, keepdims=True)
        least = disagreement.least_chance(self.settings.ambiguity_threshold, self.settings.kind)
        most = np.where(demand.dispute >= least, demand.most, demand.fewest)
        return _with_likely_opinions(replace(demand, usable=demand.usable & (demand.seconds <= sure), most=most))


class ToolsOnly(Strategy):
    """Jain & Grauman's equation 2: the tools that give the most masks that are good enough."""

    name = "tools"

    @property
    def buys_opinions(self) -> bool:
        return False

    def allocate(self, demand: Demand, budget: float) -> Allocation:
        found = knapsack.solve(self.table(demand), budget)
        return replace(demand.answers_only(found.choice, demand.fewest), gap=found.gap, could_use_more=found.price > 0)

    def purchases(self, demand: Demand) -> Purchases:
        return UpgradeSteps.best_first(self.table(demand)), lambda tool: demand.answers_only(tool, demand.fewest)

    def value(self, demand: Demand, tool: np.ndarray, added: np.ndarray) -> np.ndarray:
        return np.where(added > 0, demand.chance[demand.rows, tool], 0)

    @staticmethod
    def table(demand: Demand) -> OptionTable:
        """Return each tool's chance of sufficing, and its price."""
        return _tools_table(demand, np.where(demand.usable, (demand.fewest > 0)[:, None] * demand.chance, -np.inf))


class Redundancy(Strategy):
    """Gurari et al., section 5: from one answer each, a fixed number more for the most ambiguous images."""

    name = "redundancy"

    def check(self) -> None:
        if self.settings.kind == "instances":
            raise SufficeError("The redundancy strategy goes by the main object, so not for instances. Use joint.")
        if self.settings.annotators == 1:
            raise SufficeError(
                "The redundancy strategy needs at least two people. Give the team's size with --annotators."
            )

    def allocate(self, demand: Demand, budget: float) -> Allocation:
        steps, allocation = self.purchases(demand)
        if budget + SLACK < steps.start_cost:  # not even one answer each with the tool that it needs
            no_dearer = demand.seconds <= demand.seconds[demand.rows, demand.likely, None]
            return ToolsOnly(self.settings).allocate(replace(demand, usable=demand.usable & no_dearer), budget)
        taken = steps.affordable(budget)
        return replace(allocation(steps.choice_after(taken)), could_use_more=taken < len(steps))

    def purchases(self, demand: Demand) -> Purchases:
        tool, extra = demand.likely, demand.most - demand.fewest
        rows = np.argsort(-demand.ambiguity, kind="stable")
        rows = rows[(extra[rows] > 0) & (demand.ambiguity[rows] > 0)]
        start_cost = float(demand.cost(tool, demand.fewest).sum())
        steps = UpgradeSteps.in_order(rows, demand.fewest, demand.most, start_cost, demand.cost(tool, extra))
        return steps, lambda added: demand.answers_only(tool, added)

    def value(self, demand: Demand, tool: np.ndarray, added: np.ndarray) -> np.ndarray:
        def interpretations(people: np.ndarray) -> np.ndarray:
            if_ambiguous = INTERPRETATIONS * coverage(np.ones(1), people)
            return np.asarray((people > 0) * (1 - demand.ambiguity) + demand.ambiguity * if_ambiguous)

        return np.asarray(interpretations(demand.answered + added) - interpretations(demand.answered))


STRATEGIES: dict[str, type[Strategy]] = {kind.name: kind for kind in (Joint, ToolsOnly, Redundancy)}


def strategy_of(settings: Settings) -> Strategy:
    return STRATEGIES[settings.strategy](settings)


def _tools_table(demand: Demand, values: np.ndarray) -> OptionTable:
    return OptionTable(values, demand.fewest[:, None] * demand.seconds)


def _with_likely_opinions(demand: Demand) -> Demand:
    """Give a task that has an answer only its likely tool, since a poor outline would pass for disagreement."""
    is_likely = demand.likely[:, None] == np.arange(demand.usable.shape[1])
    return replace(demand, usable=np.where(demand.answered[:, None] > 0, is_likely, demand.usable))
