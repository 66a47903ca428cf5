"""`analyze` beside one `fit` of the hypotheses that it proposes."""

import numpy as np

import trailwise as tw
from studies.bench.networks import SEED
from studies.bench.timing import Race, race
from studies.calibrate.first_look import Walkers


@race("analyze: 300 nodes, 1e5 steps", "`fit` of the same hypotheses", 1 / 10)
def beside_fit():
    drivers = ("same topic", "distance", "return")
    world = Walkers("", nodes=300, users=5600, popularity=1, inequality=1.2, idle=4, drivers=drivers)
    network = world.network(np.random.default_rng(SEED))
    hypotheses = tw.analyze(network).hypotheses
    return Race(lambda: tw.analyze(network), lambda: tw.fit(network, hypotheses), _same_estimates)


def _same_estimates(look, fit):
    return np.allclose(look.parts["fit"].table["estimate"], fit.table["estimate"])
