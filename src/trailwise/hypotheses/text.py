"""The text form of hypotheses, read by recursive descent. Nothing in it is ever run as code."""

from __future__ import annotations

import inspect
import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, NoReturn

from trailwise.core.arguments import checked
from trailwise.core.errors import TrailwiseError, unknown
from trailwise.hypotheses.hypothesis import CONSTANTS, Hypothesis
from trailwise.hypotheses.recipe import Recipe

MAX_LENGTH = 20_000
MAX_DEPTH = 32

_LETTER = r"""[^\s()\[\]{},=*+:"'“”‘’^;<>|&!`]"""  # noqa: RUF001
_TOKEN = re.compile(
    rf"""\s*(?:
      (?P<number>-?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)(?!{_LETTER})
    | (?P<string>"(?:[^"\\]|\\.)*"|'[^']*'|`[^`]*`|“[^”]*”|‘[^’]*’)
    | (?P<word>{_LETTER}+(?::(?=[^\W\d]){_LETTER}+(?!{_LETTER}|\s*\())*)
    | (?P<mark>\*\*|\S)
    )""",  # noqa: RUF001
    re.VERBOSE | re.DOTALL,
)
# It starts with a drive, a dot or a server, or ends as a table's name does.
_PATH = re.compile(
    r"([a-z]:|\.\.?|~|\\)\\|.*\.(csv|tsv|txt|parquet|xlsx?|json|np[yz]|mtx|gz|zip)$", re.IGNORECASE
)
_CLOSING = {"(": ")", "[": "]", "{": "}"}


class _Token(NamedTuple):
    kind: str
    text: str
    start: int
    end: int


@checked
def parse(text: str) -> Hypothesis:
    """Read a hypothesis from its text form, which is also its `repr`. Nothing in it is run as code.

    Parameters
    ----------
    text : str
        Recipes, joined by `*`, `**` and `+`. Names need no quotes.

    Returns
    -------
    Hypothesis

    Notes
    -----
    - Names may have spaces, colons or accents: `same(home town)`. Other signs need quotes: `same('price
      (EUR)')`.
    - Lists: `similar([title, topic])`, `toward(topic, [art, music])`, `central(lat, lon, at=[47.01, 9.0])`.
    - Tables: `between(topic, {art: {art: 2, music: 1}})`, `cost('routes.csv', column=minutes)`.
    - Groups: `mixed(device, {mobile: toward(degree), desktop: same(topic)})`.

    Functions, and tables in memory, have no text form. A text may have 20,000 characters, and brackets 32
    deep.

    Examples
    --------
    >>> tw.parse("same(topic) * toward(degree)") == tw.same("topic") * tw.toward("degree")
    True
    """
    if len(text) > MAX_LENGTH:
        raise TrailwiseError(f"The hypothesis has {len(text):,} characters; the limit is {MAX_LENGTH:,}.")
    return _Parser(text).whole()


def as_hypothesis(value: object) -> Hypothesis:
    if isinstance(value, str):
        return parse(value)
    if isinstance(value, type) and issubclass(value, Recipe):
        raise TrailwiseError(f"Call the recipe to make a hypothesis: {value.__name__}(...).")
    if not isinstance(value, Hypothesis):
        raise TrailwiseError(
            f"A {type(value).__name__} is not a hypothesis. Use a recipe such as same('topic'), its text, "
            "from_matrix for a matrix, or from_function for a function."
        )
    return value


class _Parser:
    def __init__(self, text: str) -> None:
        self.text, self.place, self.depth = text, 0, 0
        kinds = ((match, str(match.lastgroup)) for match in _TOKEN.finditer(text.rstrip()))
        self.tokens = [_Token(kind, match[kind], *match.span(kind)) for match, kind in kinds]
        self.tokens += [_Token("end", "", len(text), len(text) + 1)] * 2

    def whole(self) -> Hypothesis:
        found = self.sum()
        if self.next.kind != "end":
            self.fail("Expected +, * or the end of the hypothesis.")
        if not isinstance(found, Hypothesis):
            self.fail("A number is not a hypothesis. Multiply one by it: 0.5 * uniform().", self.tokens[0])
        return found

    def sum(self) -> Any:
        return self.chain("+", lambda: self.chain("*", self.power, lambda a, b: a * b), lambda a, b: a + b)

    def chain(self, mark: str, operand: Callable[[], Any], join: Callable[[Any, Any], Any]) -> Any:
        found = operand()
        while self.take(mark):
            with self.blaming(self.tokens[self.place - 1]):
                found = join(found, operand())
        return found

    def power(self) -> Any:
        found = self.atom()
        if self.take("**") or self.take("^"):
            if self.next.kind != "number" or not isinstance(found, Hypothesis):
                self.fail("A power is a hypothesis, **, and a number.")
            with self.blaming(self.next):
                return found ** float(self.advance().text)
        return found

    def atom(self) -> Any:
        if self.next.kind == "number":
            return float(self.advance().text)
        if self.next.text == "(":
            inside = self.listed(self.sum)
            if len(inside) != 1:
                self.fail("Expected one hypothesis in the brackets.", self.tokens[self.place - 1])
            return inside[0]
        if self.next.kind != "word":
            self.fail("Expected a hypothesis, such as same(topic).")
        name = self.advance()
        with self.blaming(name):
            recipe = Recipe.named.get(name.text.lower())
            if recipe is None:
                fix = (
                    "" if self.next.text == "(" else f"If it is a node attribute, try same({name.text[:60]})."
                )
                raise unknown("hypothesis", name.text, sorted(Recipe.named), fix)
        arguments = self.listed(self.argument) if self.next.text == "(" else []
        keywords = {key: value for key, value in arguments if key}
        positional = [value for key, value in arguments if not key]
        with self.blaming(name._replace(end=self.tokens[self.place - 1].end)):
            signature = inspect.signature(recipe)
            try:
                if len(keywords) + len(positional) < len(arguments):
                    raise TypeError("an argument is given twice")
                signature.bind(*positional, **keywords)
            except TypeError as error:
                usage = f"{recipe.__name__}({', '.join(signature.parameters)})"
                raise TrailwiseError(f"Wrong arguments for {usage}: {error}.") from None
            return recipe(*positional, **keywords)

    def argument(self) -> tuple[str, Any]:
        if self.next.kind == "word" and self.tokens[self.place + 1].text == "=":
            name = self.advance().text
            self.take("=")
            return name, self.value()
        return "", self.value()

    def value(self) -> Any:
        token, after = self.next, self.tokens[self.place + 1]
        if (token.kind == "word" and after.text == "(") or (token.kind == "number" and after.text == "*"):
            return self.sum()
        if token.kind == "string":
            return _unquoted(self.advance().text)
        if token.text == "{":
            return dict(self.listed(self.entry))
        if token.text == "(" and self.holds_call():
            return self.sum()
        if token.text in ("(", "["):
            return tuple(self.listed(self.value))
        if token.kind not in ("word", "number"):
            self.fail(
                "A quote is not closed." if token.text in ("'", '"') else "Expected a name or a number."
            )
        while self.next.kind in ("word", "number"):  # a name may have spaces
            last = self.advance()
        text = self.text[token.start : last.end]
        if last is token and token.kind == "number" and not re.match(r"-?0[0-9]", text):
            return int(text) if re.fullmatch(r"-?[0-9]{1,30}", text) else float(text)
        return CONSTANTS.get(text, text)

    def entry(self) -> tuple[Any, Any]:
        first = self.next
        key = self.value()
        if not all(isinstance(k, str | int | float) for k in (key if isinstance(key, tuple) else [key])):
            self.fail("Expected a name before the colon.", first)
        if not self.take(":"):
            self.fail("Expected a colon and a space.")
        return key, self.value()

    def holds_call(self) -> bool:
        """Whether the bracket at hand opens a hypothesis rather than a list."""
        for token, after in zip(self.tokens[self.place :], self.tokens[self.place + 1 :], strict=False):
            if token.text in (",", ")") or (token.kind == "word" and after.text == "("):
                return token.kind == "word"
        return False

    def listed(self, item: Callable[[], Any]) -> list[Any]:
        """Items between the bracket at hand and its match, split by commas."""
        self.depth += 1
        if self.depth > MAX_DEPTH:
            self.fail(f"Brackets nest more than {MAX_DEPTH} deep.")
        closing, items = _CLOSING[self.advance().text], []
        while not self.take(closing):
            items.append(item())
            if not self.take(",") and self.next.text != closing:
                self.fail(f"Expected a comma or {closing}. Put a name with other signs in quotes.")
        self.depth -= 1
        return items

    @property
    def next(self) -> _Token:
        return self.tokens[self.place]

    def advance(self) -> _Token:
        self.place += 1
        return self.tokens[self.place - 1]

    def take(self, mark: str) -> bool:
        return self.next.kind == "mark" and self.next.text == mark and bool(self.advance())

    @contextmanager
    def blaming(self, token: _Token) -> Iterator[None]:
        try:
            yield
        except _Underlined:
            raise
        except TrailwiseError as error:
            self.fail(str(error), token)

    def fail(self, message: str, token: _Token | None = None) -> NoReturn:
        _, _, start, end = token or self.next
        left = max(0, start - 50)
        line = re.sub(r"[\s\x00-\x1f]", " ", self.text[left : start + 50])
        raise _Underlined(
            f"{message}\n  {line}\n  {' ' * (start - left)}{'^' * min(end - start, 50)}"
        ) from None


class _Underlined(TrailwiseError):
    """An error that shows its place in the text."""


def _unquoted(token: str) -> str:
    """Double quotes take JSON's escapes. Other backslashes are plain, as in a Windows path.

    No such path has a tab or a line break, so one that seems to was not written with escapes.
    """
    plain = token[1:-1]
    try:
        decoded = str(json.loads(token)) if token[0] == '"' else plain
    except ValueError:
        return plain
    return plain if re.search(r"[\b\f\n\r\t]", decoded) and _PATH.match(plain) else decoded
