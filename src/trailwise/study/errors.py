"""Errors that know which section of a study they come from, since sections share keys."""

from collections.abc import Iterator
from contextlib import contextmanager

from trailwise.core.errors import TrailwiseError


class SectionError(TrailwiseError):
    section: str


@contextmanager
def in_section(section: str, subject: str = "") -> Iterator[None]:
    """Give an error its section, unless an inner one has, and put the subject before its message."""
    try:
        yield
    except TrailwiseError as error:
        located = SectionError(f"{subject}: {error}" if subject else str(error))
        located.section = error.section if isinstance(error, SectionError) else section
        raise located from error.__cause__
