"""Run the study, or some of its checks, and rewrite their tables in docs/calibration.md."""

import argparse

from studies.calibrate import page, plan

REPEATS = 5000


def main():
    parser = argparse.ArgumentParser("python -m studies.calibrate", description=__doc__)
    parser.add_argument("checks", nargs="*", help=f"any of: {', '.join(map(repr, plan.PLAN))}")
    parser.add_argument("--repeats", type=int, default=REPEATS, help="another number only prints")
    options = parser.parse_args()
    if unknown := set(options.checks) - set(plan.PLAN):
        parser.error(f"no check is called {min(unknown)!r}")
    tables = plan.run(options.checks or list(plan.PLAN), options.repeats)
    for name, table in tables.items():
        print(f"{name}\n\n{page.markdown(table)}\n")
    print(page.markdown(page.summary(tables)))
    if options.repeats == REPEATS:
        page.write(tables)


if __name__ == "__main__":
    main()
