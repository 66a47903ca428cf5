"""Run a page's experiment, and write the page and its figure."""

import inspect
import re
import textwrap
from pathlib import Path

import pandas as pd
import vl_convert

from studies.gallery.page import Finding, Page

SEEDS = 10
ENOUGH = 8  # seeds, for a finding to hold

_IMPORTS = {
    "gzip.": "import gzip",
    "np.": "import numpy as np",
    "pd.": "import pandas as pd",
    "tw.": "import trailwise as tw",
    "simulate.": "from trailwise import simulate",
}
_INDEX = f"""# Gallery

Experiments from the CompTrails paper (Koopmann, Becker, Lemmerich and Hotho, Data Mining and Knowledge
Discovery, 2024) and the tutorial on HypTrails (Singer, Helic, Hotho and Strohmaier, WWW 2015), run again
with trailwise. Each page shows the code that made it, its figure, and the published finding beside ours.

```sh
make gallery                                       # every page
.venv/bin/python -m studies.gallery fig-03 flickr  # some pages
```

Simulated pages need no data. The others name their public source, and read it from a folder under
`TRAILWISE_DATA` (or `--data`). A page whose folder is absent is left as it is.

## How to read a page

- The **score** is CompTrails' Jensen-Shannon divergence, from 0 to 1: lower is closer to the hypothesis.
  Its `sd` is the spread over sampling runs, not a standard error.
- **Adherence** is 0 at chance and 1 at the hypothesis. It is this project's measure, and has no published
  value.
- Published findings are summaries in words. Each page turns them into a rule, and states it. An option that
  a page does not name has trailwise's default, so steps are drawn without replacement.
- A simulation runs with {SEEDS} seeds, and its figure and numbers are those of seed 0. A finding holds if
  at least {ENOUGH} seeds meet its rule, and is then a test in `tests/test_gallery.py`.
"""


def listing(page: Page) -> str:
    """The code that a page shows, which is the code that it runs."""
    functions = [inspect.getsource(function).strip() for function in page.code]
    imports = [line for name, line in _IMPORTS.items() if any(name in source for source in functions)]
    imports[:0] = ["from pathlib import Path"] if page.data else []
    given = f'Path("{page.data.folder}")' if page.data else "seed=0"
    return "\n\n\n".join(["\n".join(imports), *functions, f"result = {page.code[-1].__name__}({given})"])


def write_page(page: Page, data: Path, out: Path) -> str:
    result = page.run(data / page.data.folder if page.data else 0)
    repeats = [
        page.findings(result),
        *(page.findings(page.run(s)) for s in range(1, 1 if page.data else SEEDS)),
    ]
    rows, reasons, verdicts = [], [], []
    for same in zip(*repeats, strict=True):
        finding, (holds, verdict) = same[0], _verdict(same)
        rows.append((finding.published or "None.", finding.ours, verdict))
        verdicts += [] if holds is None else [holds]
        if holds is False:
            why = finding.why() if finding.why else "The cause has not been looked into."
            reasons.append(_filled(f"**{finding.published}** {why}"))
    summary = f"Published findings that hold: {sum(verdicts)} of {len(verdicts)}."
    summary = summary if verdicts else "No published finding to check."
    blocks = [
        f"# {page.title}",
        summary,
        _filled(page.about),
        f"![{page.title}]({page.name}.svg)",
        "## Findings",
        _markdown(pd.DataFrame(rows, columns=["published", "ours", "verdict"])),
        *(["## What does not hold, and why", *reasons] if reasons else []),
        "## Numbers",
        _markdown(page.table(result)),
        *(["## Data", _filled(page.data.source)] if page.data else []),
        "## Code",
        f"```python\n{listing(page)}\n```",
        f"`python -m studies.gallery {page.name}` writes this page. The [index](README.md) explains its "
        "terms.",
    ]
    (out / f"{page.name}.svg").write_text(_svg(page.figure(result)), encoding="utf-8")
    (out / f"{page.name}.md").write_text("\n\n".join(blocks) + "\n", encoding="utf-8")
    return summary


def write_index(sections: dict[str, list[Page]], out: Path) -> None:
    """Summaries come from the pages on disk, so that those which were not rebuilt keep theirs."""
    blocks = [_INDEX.strip()]
    for heading, pages in sections.items():
        rows = [
            (f"[{page.title}]({file.name})", file.read_text(encoding="utf-8").splitlines()[2])
            for page in pages
            if (file := out / f"{page.name}.md").is_file()
        ]
        blocks += (
            [f"## {heading}", _markdown(pd.DataFrame(rows, columns=["page", "outcome"]))] if rows else []
        )
    (out / "README.md").write_text("\n\n".join(blocks) + "\n", encoding="utf-8")


def _verdict(repeats: tuple[Finding, ...]) -> tuple[bool | None, str]:
    if repeats[0].holds is None:
        return None, "nothing to check"
    met = sum(bool(finding.holds) for finding in repeats)
    holds = met * SEEDS >= ENOUGH * len(repeats)
    against = "" if holds == bool(repeats[0].holds) else ", but not this one" if holds else ", this one too"
    seeds = f" (met by {met} of {len(repeats)} seeds{against})" if len(repeats) > 1 else ""
    return holds, ("holds" if holds else "**does not hold**") + seeds


def _filled(text: str) -> str:
    paragraphs = inspect.cleandoc(text).split("\n\n")
    options = {"break_on_hyphens": False, "break_long_words": False}
    return "\n\n".join(textwrap.fill(" ".join(one.split()), 116, **options) for one in paragraphs)


def _markdown(table: pd.DataFrame) -> str:
    rows = [[name[0].upper() + name[1:] for name in table], ["---"] * table.shape[1], *table.to_numpy()]
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in rows)


def _svg(chart) -> str:
    """Coordinates are cut to a hundredth of a pixel, to keep the files small."""
    drawn = vl_convert.vegalite_to_svg(chart.to_dict(validate=False), allowed_base_urls=[])
    return re.sub(r"<[^>]+>", lambda tag: re.sub(r"(\.\d\d)\d{4,}", r"\1", tag[0]), drawn)
