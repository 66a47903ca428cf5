"""The tables of docs/speed.md: for each, its header, the names of its rows, and what measures a row."""

from importlib import import_module

from studies.bench import reading, starting, timing, tour

# These register their races.
for module in ("comparing", "first_look", "fitting", "ranking", "remembering", "searching"):
    import_module(f"studies.bench.{module}")


def race(name):
    """A new process finds this function by importing this module, and so has the races."""
    return timing.run(name)


TABLES = {
    "races": ("| Work | Ours | Against | Its time | Ratio | Target | Our peak |", list(timing.RACES), race),
    "tour": (tour.HEADER, list(tour.JOBS), tour.run),
    "memory": ("| Stage | Time | Peak |", ["100 million events"], reading.past_memory_rows),
    "first": (starting.HEADER, list(starting.LINES), starting.run),
}
