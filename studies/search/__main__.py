"""Print the tables of docs/calibration-search.md.

Exits with 1 if a rate misses its target by more than two standard errors.
"""

import argparse
import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor

import numpy as np

from studies.search.checks import TABLES
from trailwise.core.runtime import thread_count


def report(table, share, pool):
    """Print a table, and say whether a rate clearly missed."""
    print(f"\n| {table.title} | Runs | Rate |\n|---|---|---|")
    missed = False
    for check in table.checks:
        tried = range(max(1, round(check.runs * share)))
        outcomes = [one for one in pool.map(check.outcome, tried, chunksize=10) if one is not None]
        runs, rate = len(outcomes), np.mean(outcomes)
        target = np.clip(rate, table.low, table.high)
        missed |= abs(rate - target) > 2 * np.sqrt(target * (1 - target) / runs)
        print(
            f"| {check.name} | {runs:,} | {rate:.1%}{'' if rate == target else ' (off target)'} |", flush=True
        )
    return missed


def main():
    parser = argparse.ArgumentParser(prog="python -m studies.search", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=TABLES, default=list(TABLES), help="the tables to make")
    parser.add_argument("--share", type=float, default=1.0, help="of the runs, such as 0.1 for a quick look")
    options = parser.parse_args()
    with ProcessPoolExecutor(thread_count(), multiprocessing.get_context("spawn")) as pool:
        return sum(report(TABLES[name], options.share, pool) for name in options.only) > 0


if __name__ == "__main__":
    sys.exit(int(main()))
