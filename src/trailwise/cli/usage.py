"""What --help says before the flags. Every example runs on the demo's files."""

from trailwise.study.options import METHODS

_CLICKS = "clicks.csv --trail user --node page --time time"
_SITE = "--node-table pages.csv --links links.tsv"
_IDEAS = "-H 'topic=same(topic)' -H 'hubs=toward(degree)'"
_OPERANDS = (
    "FILE is a file, a folder, a glob, or a pattern such as 'visits-{city}.csv':\n"
    "one network a match. A COLUMN is a name, or a position from 0. Lists take commas."
)

QUESTIONS = {name.replace("_", "-"): method.question for name, method in METHODS.items()} | {
    "run": "Run a study file: its data, hypotheses, analyses and outputs.",
    "demo": "Answer both main questions on made-up data, or write that data.",
}
EXAMPLES = {
    "analyze": [f"clicks.csv {_SITE}"],
    "rank": [_CLICKS, _SITE, _IDEAS],
    "compare": [f"{_CLICKS} --by device", _SITE, "-H 'hubs=toward(degree)' --report out.html"],
    "adherence": [_CLICKS, _SITE, _IDEAS],
    "explain": [_CLICKS, _SITE, _IDEAS],
    "fit": [f"{_CLICKS} --by device", _SITE, "-H 'topic=same(topic)' -H 'distance=near(lat, lon)'"],
    "evaluate": [_CLICKS, _SITE, f"{_IDEAS} --model topic --model both=topic,hubs"],
    "select-order": [f"{_CLICKS} --max-order 3"],
    "find-subgroups": [f"{_CLICKS} --by device,age"],
    "differences": [f"{_CLICKS} --by device"],
    "exits": [f"{_CLICKS} --plot exits.svg"],
    "preview": [_CLICKS, _SITE, "-H 'same(topic)' --from harbour-jazz"],
    "inspect": ["clicks.csv"],
    "run": ["study.toml --report out.html"],
    "demo": ["--files ."],
}


def command_line(command: str, lines: list[str]) -> str:
    return f"  trailwise {command} " + " \\\n      ".join(lines)


def example(command: str) -> str:
    return command_line(command, EXAMPLES[command])


def description(command: str) -> str:
    text = f"{QUESTIONS[command]}\n\nexample:\n{example(command)}"
    return text if command in ("run", "demo") else f"{text}\n\n{_OPERANDS}"


def overview() -> str:
    commands = "\n".join(f"  {command:<16}{question}" for command, question in QUESTIONS.items())
    return (
        f"usage: trailwise COMMAND FILE... [flags]\n\ncommands:\n{commands}\n\n"
        f"example:\n{example('demo')}\n{example('analyze')}\n{example('compare')}\n\n"
        "trailwise COMMAND --help lists a command's flags, and trailwise --version gives the version."
    )
