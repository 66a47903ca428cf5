"""Networks whose steps were chosen by what they went on to do differ by construction."""

from collections.abc import Collection

from trailwise.network.network import Network


def set_apart_by(networks: Collection[Network]) -> dict[str, str]:
    """A condition for each kind of outcome. One that all the networks share sets none apart."""
    each = [network.chosen_by for network in networks]
    return dict(sorted(frozenset.union(*each) - frozenset.intersection(*each), reverse=True))


def on_own_target(networks: Collection[Network]) -> str | None:
    """A condition by which some network's steps were chosen by their target, if there is one."""
    return min((text for one in networks for kind, text in one.chosen_by if kind == "target"), default=None)


def qualified(verdict: str, networks: Collection[Network]) -> str:
    """The verdict as far as it holds."""
    apart = set_apart_by(networks)
    if "target" in apart:
        return (
            f"No verdict: steps were put in these networks by their own target ({apart['target']}), so they "
            "differ by construction. Split by what is known before a step, such as its source."
        )
    if "ending" in apart:
        return (
            f"{verdict}\nSteps were put in these networks by how their trail ends ({apart['ending']}). "
            "Where trails stop can cause a difference by itself, with the same choice of targets."
        )
    return verdict
