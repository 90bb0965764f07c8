"""The solver against CBC, a curve against a plan, and the command on a million images.

Usage: python benchmarks/planner.py FORECASTS.csv

Larger batches are drawn from the file's forecasts, each moved a little so that no two are equal.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pulp

from suffice.domain.budget import Budget
from suffice.planning import knapsack
from suffice.planning.curve import curve
from suffice.planning.estimates import Estimates
from suffice.planning.plan import Target
from suffice.planning.planner import make_plan
from suffice.planning.strategies import ToolsOnly
from suffice.settings import Settings
from suffice.sources.batch import Batch
from suffice.sources.forecasts import Forecasts, read_forecasts
from suffice.sources.overrides import Overrides
from suffice.sources.table import format_table
from suffice.tools import TOOLS
from suffice.workspace import Workspace

SECONDS_AN_IMAGE = 10, 15, 22, 31, 43
CBC_LIMIT = 60
TEAM = 5


def drawn(real, count):
    """Return a batch of so many images, whose forecasts are real ones with a little noise."""
    random = np.random.default_rng(count)
    rows = random.integers(len(real.names), size=count)

    def moved(figures):
        return (figures[rows] + random.normal(0, 0.005, figures[rows].shape)).clip(0, 1).round(4)

    is_exact = [spec.is_exact for spec in TOOLS]
    chance, iou = (np.where(is_exact, 1, moved(figures)) for figures in (real.chance, real.iou))
    names = [f"photos/{row // 1000:04}/IMG_{row:07}.jpg" for row in range(count)]
    return Batch(Forecasts(names, moved(real.ambiguity), chance, iou), Overrides.none(count))


def planned(batch, goal, strategy):
    settings = Settings(strategy=strategy, annotators=TEAM)
    scale = Workspace(settings).models(settings).forecaster.scale(settings)
    return make_plan(Estimates.of(batch, {}, settings, scale), goal)


def timed(work, *arguments, repeats=3):
    """Return the median seconds of a call, and its result."""
    results = [(time.perf_counter(), work(*arguments), time.perf_counter()) for _ in range(repeats)]
    return np.median([end - start for start, _, end in results]), results[0][1]


def whole_to_cbc(values, costs, budget):
    """Return CBC's seconds, without building the model, and its value. It may stop at the gap that we allow."""
    problem = pulp.LpProblem("whole", pulp.LpMaximize)
    rows = [
        {(row, k): problem.add_variable(f"x{row}_{k}", cat=pulp.LpBinary) for k in np.flatnonzero(np.isfinite(each))}
        for row, each in enumerate(values)
    ]
    problem += pulp.LpAffineExpression((x, values[place]) for row in rows for place, x in row.items())
    problem += pulp.LpAffineExpression((x, costs[place]) for row in rows for place, x in row.items()) <= budget
    for row in rows:
        problem += pulp.lpSum(row.values()) == 1
    cbc = pulp.COIN_CMD(path=pulp.PULP_CBC_CMD.pulp_cbc_path, msg=False, timeLimit=CBC_LIMIT, gapRel=knapsack.TOLERANCE)
    return timed(problem.solve, cbc, repeats=1)[0], pulp.value(problem.objective)


def against_cbc(real):
    print("| Seconds an image | Ours, ms | Proven gap | CBC, ms | Times faster | Our value less CBC's |")
    print("|---|---|---|---|---|---|")
    table = ToolsOnly.table(planned(drawn(real, 5000), None, "tools").demand)
    for seconds in SECONDS_AN_IMAGE:
        ours, found = timed(knapsack.solve, table, 5000 * seconds)
        theirs, value = whole_to_cbc(table.values, table.costs, 5000 * seconds)
        times = f"{ours * 1000:.1f} | {found.gap:.4%} | {theirs * 1000:.0f} | {theirs / ours:.0f}"
        print(f"| {seconds} | {times} | {found.reached - value:+.3f} |", flush=True)


def gaps(real):
    print("| Images | Worst gap: tools | joint | target | Slowest, s |\n|---|---|---|---|---|")
    for count in 10, 100, 1000, 5000, 100_000:
        batch, budgets = drawn(real, count), [Budget(count * each) for each in np.linspace(7.3, 53, 20)]
        goals = ("tools", budgets), ("joint", budgets), ("joint", map(Target, np.linspace(0.86, 0.99, 20)))
        runs = [[timed(planned, batch, goal, strategy, repeats=1) for goal in each] for strategy, each in goals]
        worst = " | ".join(f"{max(plan.allocation.gap for _, plan in each):.4%}" for each in runs)
        print(f"| {count:,} | {worst} | {max(seconds for each in runs for seconds, _ in each):.2f} |", flush=True)


def curves(real):
    print("| Images | One plan, ms | 70 budgets, ms | In plans |\n|---|---|---|---|")
    for count in 5000, 100_000, 1_000_000:
        plan = planned(drawn(real, count), Budget(22 * count), "joint")
        one, _ = timed(plan.strategy.allocate, plan.demand, 22 * count)
        all_budgets, _ = timed(curve, plan.demand, plan.strategy)
        print(f"| {count:,} | {one * 1000:.0f} | {all_budgets * 1000:.0f} | {all_budgets / one:.2f} |", flush=True)


def write_a_million(real, path):
    made = drawn(real, 1_000_000).forecasts
    columns = {"image": made.names, "ambiguity": made.ambiguity.tolist(), "tool": ["box"] * len(made.names)}
    for tool in "box", "contour":
        columns[f"p_{tool}"] = made.chance[:, TOOLS.index(tool)].tolist()
        columns[f"iou_{tool}"] = made.iou[:, TOOLS.index(tool)].tolist()
    path.write_text(format_table(columns))


def a_million(real, scratch):
    if not (child := os.fork()):  # apart, since a command's peak memory starts at its parent's
        write_a_million(real, scratch / "forecasts.csv")
        os._exit(0)
    os.waitpid(child, 0)
    print("| Flags | Seconds | Peak memory, MB | Proven gap |\n|---|---|---|---|")
    for flags in (
        "--budget 6000h",
        "--budget 6000h --strategy tools",
        "--budget 6000h --strategy redundancy",
        "--budget 1000h",
        "--target-iou 0.95",
        "--budget 6000h --report plan.html",
    ):
        command = f"-m suffice plan forecasts.csv -o plan.csv --json --annotators {TEAM} {flags}".split()
        start, process = (
            time.perf_counter(),
            subprocess.Popen([sys.executable, *command], cwd=scratch, stdout=subprocess.PIPE),
        )
        gap, used = json.load(process.stdout)["gap"], os.wait4(process.pid, 0)[2]
        proven = "" if gap is None else f"{gap:.6%}"
        print(f"| `{flags}` | {time.perf_counter() - start:.1f} | {used.ru_maxrss / 1000:.0f} | {proven} |", flush=True)


if __name__ == "__main__":
    forecasts, _ = read_forecasts(Path(sys.argv[1]))
    with TemporaryDirectory() as folder:
        a_million(forecasts, Path(folder))
    for table in against_cbc, gaps, curves:
        print()
        table(forecasts)
