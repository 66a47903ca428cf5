"""`differences` and `Network.exits` on visitors who differ in activity, favourites and patience."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

import trailwise as tw

SHARE_OF_REPEATS = 0.1
CHECKOUT = 0  # the page whose exit rate may rise
RATES = ["false discoveries", "wholes differ", "gaps covered", "exit rates covered", "found"]


@dataclass(frozen=True)
class Visitors:
    name: str
    users: int = 300
    pages: int = 20
    inequality: float = 1.5  # the standard deviation of the log of a user's sessions
    quirks: float = 1.0  # and of their own liking for each page; half of it for their patience
    arms: tuple[float, ...] = (0.5, 0.5)
    by_session: bool = False  # then users are in several arms
    activity: float = 1  # how many times as many sessions the users of arm 0 have
    rise: float = 0  # of the exit rate at the checkout, in arm 1

    def site(self):
        """The log odds of each move, the attraction of the pages and the exit rates. The same in each run."""
        rng = np.random.default_rng(self.pages)
        hubs = -np.log(1 + np.arange(self.pages))
        leaving = np.append(0.2, rng.uniform(0.1, 0.4, self.pages - 1))
        return hubs + rng.normal(size=(self.pages, self.pages)), hubs, leaving

    def log(self, rng):
        moves, hubs, leaving = self.site()
        arm = rng.choice(len(self.arms), self.users, p=self.arms)
        sessions = np.ceil(np.minimum(rng.lognormal(0, self.inequality, self.users), 1000))
        user = np.repeat(np.arange(self.users), (sessions * np.where(arm, 1, self.activity)).astype(int))
        arm = rng.choice(len(self.arms), len(user), p=self.arms) if self.by_session else arm[user]
        liking = rng.normal(0, self.quirks, (self.users, self.pages))
        patience = rng.lognormal(0, self.quirks / 2, self.users)
        session, odds, visits = np.arange(len(user)), hubs, []
        while len(session):
            who = user[session]
            page = np.argmax(odds + liking[who] + rng.gumbel(size=(len(who), self.pages)), axis=1)
            visits.append(np.column_stack([who, session, page, arm[session]]))
            rate = leaving[page] + self.rise * ((page == CHECKOUT) & (arm[session] == 1))
            stays = rng.random(len(who)) * (rate + (1 - rate) * patience[who]) > rate
            session, odds = session[stays], moves[page[stays]]
        return pd.DataFrame(np.concatenate(visits), columns=["user", "session", "page", "arm"])


def read(log):
    return tw.read_events(log, trail="session", node="page")


ALIKE = [
    Visitors("equal users", 1000, inequality=0, quirks=0),
    Visitors("unequal users"),
    Visitors("very unequal users", inequality=2.5),
    Visitors("a tenth of them in one arm", arms=(0.1, 0.9)),
    Visitors("20 users", 20),
    Visitors("four arms", arms=(0.25,) * 4),
    Visitors("users in both arms", by_session=True),
    Visitors("the same, a tenth of the sessions in one", by_session=True, arms=(0.1, 0.9)),
    Visitors("200 pages", 600, pages=200),
    Visitors("one arm has a tenth of the users, ten times as active", arms=(0.1, 0.9), activity=10),
]
RISES = [
    Visitors("5 pages", pages=5, inequality=0, quirks=0, rise=0.1),
    Visitors("30 pages", pages=30, inequality=0, quirks=0, rise=0.1),
    Visitors("30 pages, unequal users", pages=30, quirks=0, rise=0.1),
]


def _true_rates(rng, world):
    """From so many users that their activity, which says nothing of their ways, can be left equal."""
    log = replace(world, users=100_000, inequality=0, activity=1).log(rng)
    return (~log.duplicated("session", keep="last")).groupby(log["page"]).mean()


def _covered(table, truth):
    return ((table["low"] <= truth) & (table["high"] >= truth)).mean()


def false_discoveries(rng, repeats, world):
    """The arms behave alike, so the false discovery rate is the share of runs with any discovery."""
    truth, runs = _true_rates(rng, world), []
    for _ in range(max(1, round(repeats * SHARE_OF_REPEATS))):
        network = read(world.log(rng))
        if len(parts := network.split("arm")) < 2:
            continue
        result = tw.differences(parts, permutations=99, seed=int(rng.integers(1 << 30)))
        gaps, exits = result.table, network.exits.dropna()
        rates = truth[exits["node"]].to_numpy()
        runs.append([(gaps["q"] < 0.05).any(), result.p <= 0.05, _covered(gaps, 0), _covered(exits, rates)])
    return {"visitors": world.name, **pd.DataFrame(runs, columns=RATES[:4]).mean()}


def rise_found(rng, repeats, world, visits=1000):
    """Exits rise from 20% to 30%. Each arm has whole sessions until its checkout has had 1,000 visits."""
    found, false = [], []
    for _ in range(max(1, round(repeats * SHARE_OF_REPEATS))):
        log = replace(world, users=6000 if world.inequality == 0 else 2500).log(rng)
        sessions = log.assign(visits=log["page"] == CHECKOUT).groupby(["arm", "session"])["visits"].sum()
        before = sessions.groupby("arm").cumsum() - sessions
        kept = sessions[before < visits].index.get_level_values("session")
        table = tw.differences(read(log[log["session"].isin(kept)]).split("arm"), permutations=20).table
        clear = table[table["q"] < 0.05]
        found.append(((clear["source"] == CHECKOUT) & clear["target"].isna()).any())
        false.append((clear["source"] != CHECKOUT).sum() / max(len(clear), 1))
    return {"visitors": world.name, "found": np.mean(found), "false discoveries": np.mean(false)}
