"""Which figures a result or a network has, and each as an Altair chart or a file."""

from __future__ import annotations

import json
import pickle
import re
import subprocess
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from trailwise.core.arguments import checked
from trailwise.core.errors import TrailwiseError, check_choice, check_whole
from trailwise.core.runtime import inherited
from trailwise.methods.result import FIGURE_WIDTH, Result
from trailwise.network.network import Network, check_network
from trailwise.output.charts import curves, endings, estimates, flows, maps, models, orders, style
from trailwise.output.charts.style import Figure, Spec
from trailwise.output.data import plain
from trailwise.output.files import FIGURE_ENDINGS, PathLike, check_output, write_whole

if TYPE_CHECKING:
    from altair.typing import ChartType

ADDRESS_SPACE = 96 << 30  # bytes that the drawing engine reserves
_CONVERT = """
import pickle, sys, vl_convert
function, source, options = pickle.load(sys.stdin.buffer)
pickle.dump(getattr(vl_convert, function)(source, **options), sys.stdout.buffer)
"""
# By method. The first of each is the default.
KINDS: dict[str, dict[str, Callable[[Any, int], Figure]]] = {
    "analyze": {"effects": models.of_overview},
    "rank": {
        "both": estimates.ranking_and_curves,
        "evidence": partial(curves.against_k, column="log_evidence"),
        "bayes_factor": partial(curves.against_k, column="log_bayes_factor"),
        "ranking": estimates.ranking,
    },
    "compare": {
        "both": estimates.comparison,
        "share": partial(estimates.by_network, columns=["share"]),
        "score": partial(estimates.by_network, columns=["score"]),
        "adherence": partial(estimates.by_network, columns=["adherence"]),
    },
    "adherence": {
        "both": estimates.by_hypothesis,
        "share": partial(estimates.by_hypothesis, columns=["share"]),
        "adherence": partial(estimates.by_hypothesis, columns=["adherence"]),
    },
    "explain": {"shares": estimates.shares},
    "fit": {"effects": models.effects, "decay": models.decay, "map": maps.of_residuals},
    "evaluate": {"bits": models.held_out},
    "select_order": {"evidence": orders.evidence},
    "find_subgroups": {"quality": estimates.subgroups},
    "differences": {"differences": endings.of_differences},
    "exits": {"exits": endings.of_exits},
}
NETWORK_KINDS = {
    "flows": flows.flows,
    "matrix": flows.matrix,
    "lift": flows.lift,
    "map": maps.of_flows,
    "exits": endings.of_network,
}


def result_figure(result: Result, kind: str | None, width: int) -> Figure:
    makers = KINDS[result.settings["method"]]
    kind = next(iter(makers)) if kind is None else kind
    check_choice("kind of figure", kind, list(makers))
    return makers[kind](result, check_width(width))


def result_spec(
    result: Result, kind: str | None = None, width: int = FIGURE_WIDTH, title: str | None = None
) -> Spec:
    return spec_of(result_figure(result, kind, width), width, title)


@checked
def network_spec(
    network: Network,
    kind: str = "flows",
    *,
    top: int = 25,
    label: str | None = None,
    loops: bool | None = None,
    width: int = FIGURE_WIDTH,
    title: str | None = None,
) -> Spec:
    check_choice("kind of figure", kind, list(NETWORK_KINDS))
    top = check_whole("top", top, 1, 200)
    figure = NETWORK_KINDS[kind](check_network(network), check_width(width), top, label, loops)
    return spec_of(figure, width, title)


def check_width(width: int, option: str = "width") -> int:
    return check_whole(option, width, 200, 10_000)


def spec_of(figure: Figure, width: int, title: str | None) -> Spec:
    """The whole Vega-Lite document. An empty title leaves out the caption too, as a paper has its own."""
    spec = {**figure.view, "config": style.CONFIG, "padding": 8, "background": "white"}
    if title != "":
        heading = style.wrap(title or figure.title, (width - 16) * 0.72, 3)
        spec["title"] = {"text": heading, "subtitle": style.wrap(figure.caption, width - 24, 12)}
    return dict(plain(spec))


def chart(spec: Spec) -> ChartType:
    import altair

    # Altair puts this into a script element unescaped. A space of no width keeps a label from closing it.
    safe = json.loads(re.sub("<(?=[/!])", r"<\\u200b", json.dumps(spec)))
    if "layer" in spec:
        return altair.LayerChart.from_dict(safe, validate=False)
    return (altair.HConcatChart if "hconcat" in spec else altair.VConcatChart).from_dict(safe, validate=False)


def check_figure(path: PathLike, inputs: Sequence[PathLike] = ()) -> str:
    """`check_output` for a figure. Returns its format, which the ending gives."""
    check_output(path, inputs)
    ending = Path(path).suffix.lower()
    if ending not in FIGURE_ENDINGS:
        raise TrailwiseError(f"A figure is saved as .svg, .pdf or .png, not as {Path(path).name!r}.")
    return ending[1:]


def check_drawing() -> None:
    """The JavaScript engine that draws would end the whole process if it could not reserve its addresses."""
    if sys.platform == "win32":
        return
    import resource

    if 0 < (limit := resource.getrlimit(resource.RLIMIT_AS)[0]) < ADDRESS_SPACE:
        raise TrailwiseError(
            f"Figures and reports reserve, but do not use, {ADDRESS_SPACE >> 30} GB of virtual memory, and "
            f"this process may have {limit >> 30}. Lift that limit (ulimit -v), or draw on another machine."
        )


def svg(spec: Spec) -> str:
    check_drawing()
    return str(_convert("vegalite_to_svg", spec, allowed_base_urls=[]))


def save(spec: Spec, path: PathLike, inputs: Sequence[PathLike] = ()) -> None:
    ending, picture = check_figure(path, inputs), svg(spec)
    if ending == "png":
        picture = _convert("svg_to_png", picture, ppi=216)
    elif ending == "pdf":
        picture = _convert("svg_to_pdf", picture)
    write_whole(path, picture, inputs)


def _convert(function: str, source: Spec | str, **options: Any) -> Any:
    """Call vl_convert. A forked worker lacks the thread of its parent's engine, so it asks a new process."""
    if "vl_convert" not in inherited:
        import vl_convert

        return getattr(vl_convert, function)(source, **options)
    call = pickle.dumps((function, source, options))
    done = subprocess.run(
        [sys.executable, "-P", "-c", _CONVERT], input=call, capture_output=True, check=False
    )
    if done.returncode:
        raise TrailwiseError(
            f"The process that draws has failed: {done.stderr[-300:].decode(errors='replace')}"
        )
    return pickle.loads(done.stdout)
