"""The one way that studies run, whether they come from a file or from flags."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass

from trailwise.core.arguments import checked
from trailwise.core.errors import TrailwiseError, unknown
from trailwise.core.runtime import working
from trailwise.hypotheses.hypothesis import Hypothesis
from trailwise.hypotheses.text import parse
from trailwise.io.files import watching_files
from trailwise.io.table import listed
from trailwise.methods.inputs import free_name
from trailwise.methods.result import Result
from trailwise.network.network import Network
from trailwise.study.errors import in_section
from trailwise.study.guard import Guard, working_in
from trailwise.study.networks import ONLY, input_files, networks_of, sources_of, subject_of
from trailwise.study.options import METHODS, OUTPUT
from trailwise.study.outputs import STDOUT, Output, Task, check_outputs
from trailwise.study.study import Entries, Study

HYPOTHESIS_KEYS = ("baseline", "hypothesis")


@checked
def run_study(
    path: str | os.PathLike[str],
    *,
    write: bool = True,
    trust: bool = False,
    threads: int | None = None,
    progress: bool | None = None,
) -> dict[str, Result]:
    """Run a study file. Its folder is the working directory while it runs.

    Parameters
    ----------
    path : str or path
        The study, in TOML.
    write : bool, default True
        Whether to write the outputs that it names.
    trust : bool, default False
        Whether it may write any file that you can, and its errors may quote files outside its folder. By
        default it writes only in that folder, to files with the ending of their kind.
    threads : int, optional
        By default all cores. The results do not depend on it.
    progress : bool, optional
        Whether to show progress bars. By default only on a terminal.

    Returns
    -------
    dict of Result
        By analysis or, where an analysis runs on each of several networks, by "analysis: network".

    Examples
    --------
    >>> pd.DataFrame({"source": list("aab"), "target": list("abb")}).to_csv("steps.csv", index=False)
    >>> with open("study.toml", "w") as study:
    ...     print("format = 1", file=study)
    ...     print("data = [{files = 'steps.csv'}]", file=study)
    ...     print("hypotheses = {stay = 'self_loop()'}", file=study)
    ...     print("analysis = [{method = 'rank'}]", file=study)
    >>> list(tw.run_study("study.toml"))
    ['rank']
    """
    with working(threads, progress):
        results = run(Study.load(path), write=write, trust=trust)
    return {heading(task.analysis, task.network): result for task, result in results.items()}


def run(
    study: Study,
    *,
    write: bool = True,
    trust: bool = False,
    typed: Collection[str] = (),
    reserved: Sequence[str] = (),
    tell: Callable[[str], None] = lambda line: None,
    show: Callable[[Task, Result], None] = lambda task, result: None,
) -> dict[Task, Result]:
    """`tell` hears of progress, and `show` of each result.

    `typed` outputs come from flags, and so need no `trust`. `reserved` are checked along with the outputs.
    """
    with working_in(study.folder), watching_files() as found:
        guard = Guard(trust, typed, found)
        with guard.discreet():
            analyses = _analyses(study)
        sources = sources_of(study)
        inputs = [*map(str, input_files(study, sources)), *([str(study.file)] if study.file else [])]
        inputs += [file for analysis in analyses for file in analysis.files]

        def checked_outputs(tasks: dict[Task, _Analysis]) -> list[Output]:
            outputs = _outputs(study, analyses, tasks) if write else []
            guard.check(outputs)
            check_outputs(outputs, reserved, inputs)
            return outputs

        checked_outputs(_tasks(analyses, [ONLY]))  # now, as reading may take long
        with guard.discreet():
            networks = networks_of(study, sources, tell)
            for analysis in analyses:
                analysis.check(networks)
            tasks = _tasks(analyses, list(networks))
            inputs += [file for network in networks.values() for file in network.files]
            outputs = checked_outputs(tasks)  # again, since the networks name their figures
            results = {}
            for task, analysis in tasks.items():
                results[task] = analysis.run(networks, task.network)
                show(task, results[task])
            for output in outputs:
                output.write(results, inputs)
                for _, path in output.paths():
                    if path != STDOUT:
                        tell(f"Wrote {path}.")
    return results


@dataclass(frozen=True)
class _Analysis:
    name: str
    method: str
    hypotheses: dict[str, Hypothesis]
    options: Entries
    output: Entries

    @property
    def files(self) -> list[str]:
        others = [self.options[key] for key in HYPOTHESIS_KEYS if key in self.options]
        return [file for hypothesis in (*self.hypotheses.values(), *others) for file in hypothesis.files]

    def subjects(self, networks: Collection[str]) -> list[str]:
        """The networks that it runs on in turn: all but a test network, unless it takes them at once."""
        if METHODS[self.method].takes_all_networks:
            return [ONLY]
        return [name for name in networks if name != self.options.get("test")]

    def check(self, networks: Collection[str]) -> None:
        if METHODS[self.method].needs_several_networks and len(networks) < 2:
            raise TrailwiseError(
                f"{self.method} needs two or more networks. Split the steps with by= or parts=, or give "
                "several files with separate=True, or a pattern such as 'visits-{city}.csv'."
            )
        if "test" in self.options and len(networks) < 2:
            raise TrailwiseError(
                "test= names one of several networks. Split the steps with by= or parts=, or give the "
                "training file and the test file side by side, with separate=True, and name the second "
                "without its ending."
            )
        if "test" in self.options and self.options["test"] not in networks:
            raise unknown("test network", self.options["test"], networks)

    def run(self, networks: Mapping[str, Network], name: str) -> Result:
        options = dict(self.options)
        if "test" in options:
            options["test"] = networks[options["test"]]
        hypotheses = options.pop("models", self.hypotheses)
        with in_section("analysis", subject_of(name)):
            data = networks.get(name, networks)
            return METHODS[self.method].verb(data, *([hypotheses] if hypotheses else []), **options)


def _analyses(study: Study) -> list[_Analysis]:
    hypotheses = {name: _parsed(name, text) for name, text in study.hypotheses.items()}
    analyses: dict[str, _Analysis] = {}
    for entries in study.analysis:
        method: str = entries["method"]
        name = free_name(entries.get("name", method), analyses)
        options = {key: value for key, value in entries.items() if key in METHODS[method].options}
        options |= {key: _parsed(key, options[key]) for key in HYPOTHESIS_KEYS if key in options}
        if options.get("sample") == "none":  # TOML has no None
            options["sample"] = None
        if method == "find_subgroups" and not options.get("by"):
            raise TrailwiseError("Name the step columns that describe the subgroups with by=.")
        output = {key: value for key, value in entries.items() if key in OUTPUT}
        chosen = _chosen(entries, hypotheses)
        if method == "evaluate":
            models = options.get("models", {"model": list(chosen)})
            options["models"] = {model: _named(listed(names), chosen) for model, names in models.items()}
        analyses[name] = _Analysis(name, method, chosen, options, output)
    return list(analyses.values())


def _parsed(name: str, text: str) -> Hypothesis:
    with in_section("hypotheses", "" if name == text else f"Hypothesis {name!r}"):
        return parse(text)


def _chosen(entries: Entries, hypotheses: dict[str, Hypothesis]) -> dict[str, Hypothesis]:
    method = entries["method"]
    names = listed(entries.get("hypotheses", list(hypotheses)))
    if not METHODS[method].needs_hypotheses:
        if "hypotheses" in entries:
            raise TrailwiseError(f"{method} takes no hypotheses. Leave that key out.")
        return {}
    if not names:
        raise TrailwiseError(
            f'{method} needs a hypothesis. Add one under [hypotheses]: alike = "same(topic)"'
        )
    return _named(names, hypotheses)


def _named(names: list[str], hypotheses: dict[str, Hypothesis]) -> dict[str, Hypothesis]:
    for name in names:
        if name not in hypotheses:
            raise unknown("hypothesis", name, hypotheses, "Name it under [hypotheses], or with -H.")
    return {name: hypotheses[name] for name in names}


def _tasks(analyses: list[_Analysis], networks: list[str]) -> dict[Task, _Analysis]:
    tasks = {}
    for analysis in analyses:
        for network in analysis.subjects(networks):
            title = heading(analysis.name if len(analyses) > 1 else "", network)
            tasks[Task(analysis.name, analysis.method, network, title)] = analysis
    return tasks


def heading(*names: str) -> str:
    return ": ".join(filter(None, names))


def _outputs(study: Study, analyses: list[_Analysis], tasks: dict[Task, _Analysis]) -> list[Output]:
    own = [Output(one.output, [task for task in tasks if tasks[task] is one]) for one in analyses]
    return [*own, Output(study.output, list(tasks))]
