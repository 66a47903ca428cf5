"""Run each benchmark in a process of its own. Each rewrites its row of docs/speed.md."""

import multiprocessing
import os
import platform
import re
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

from studies.bench import suite
from studies.bench.networks import SEED
from trailwise.core.runtime import thread_count

PAGE = Path(__file__).parents[2] / "docs" / "speed.md"


def machine():
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    name = processor[1] if processor else platform.machine()
    return f"{name}, {thread_count()} cores, Python {platform.python_version()}, seed {SEED}."


def record(table, header, measured):
    """Put these rows in place of those with the same first cell."""
    before, rest = PAGE.read_text().split(f"<!-- {table} -->\n")
    old, after = rest.split(f"<!-- end of {table} -->")
    rows = {line.split("|")[1]: line for line in [*old.splitlines()[4:], *measured.splitlines()]}
    lines = [machine(), "", header, "|---" * (header.count("|") - 1) + "|", *rows.values()]
    PAGE.write_text("\n".join([f"{before}<!-- {table} -->", *lines, f"<!-- end of {table} -->{after}"]))


def main(words):
    for table, (header, names, measure) in suite.TABLES.items():
        for name in names:
            if not words or table in words or any(word in name for word in words):
                with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                    print(measured := process.submit(measure, name).result(), flush=True)
                record(table, header, measured)


if __name__ == "__main__":
    with TemporaryDirectory(prefix="trailwise-bench-") as os.environ["TRAILWISE_SCRATCH"]:
        main(sys.argv[1:])
