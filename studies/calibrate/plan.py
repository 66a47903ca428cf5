"""Every check with its settings, run on all cores. A row depends on its setting alone, not on the others."""

import multiprocessing
import sys
import zlib
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
import pandas as pd

from studies.calibrate import adjusted, checks, claims, coefficients, endings, first_look, history, trends
from trailwise.core.runtime import thread_count, working

PLAN = {
    "intervals": (checks.intervals, checks.SETTINGS),
    "few units": (checks.intervals, checks.FEW_UNITS),
    "false alarms": (checks.false_alarms, list(checks.ALIKE)),
    "power": (checks.power, [checks.none(1000), checks.free(1000, 10)]),
    "mixtures": (checks.mixture, checks.MIXTURES),
    "spread": (checks.spread, list(checks.ONE_BEHAVIOUR)),
    "thin": (checks.thin, checks.THIN),
    "missing": (checks.missing, checks.HIDDEN),
    "misfit": (checks.misfit, [checks.free(200, 10), checks.free(1000, 10)]),
    "false claims": (claims.rates, claims.FALSE),
    "true claims": (claims.rates, claims.TRUE),
    "false verdicts": (claims.rates, adjusted.FALSE),
    "true verdicts": (claims.rates, adjusted.TRUE),
    "false courses": (partial(claims.rates, share=0.02), trends.FALSE),
    "true courses": (partial(claims.rates, share=0.02), trends.TRUE),
    "coefficients": (coefficients.coverage, coefficients.SETTINGS),
    "equal coefficients": (coefficients.false_differences, coefficients.ALIKE),
    "history": (history.recovery, history.RECOVERED),
    "false returning": (history.claims, history.IDLE),
    "true returning": (partial(history.claims, share=0.005), history.REAL),
    "false discoveries": (endings.false_discoveries, endings.ALIKE),
    "rises in exits": (endings.rise_found, endings.RISES),
    "first looks at noise": (first_look.claims, first_look.NOISE),
    "first looks at drivers": (first_look.claims, first_look.PLANTED),
}


def row(name, place, repeats):
    check, settings = PLAN[name]
    with working(threads=1, progress=False):
        return check(np.random.default_rng([zlib.crc32(name.encode()), place]), repeats, settings[place])


def run(names, repeats):
    """A table for each name."""
    with ProcessPoolExecutor(thread_count(), multiprocessing.get_context("spawn")) as pool:
        jobs = {n: [pool.submit(row, n, place, repeats) for place in range(len(PLAN[n][1]))] for n in names}
        tables = {}
        for name, rows in jobs.items():
            tables[name] = pd.DataFrame([job.result() for job in rows])
            print(f"Measured: {name}", file=sys.stderr, flush=True)
    return tables
