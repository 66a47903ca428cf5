"""The wording of notes about data as it was read, attached, filtered and split."""

WORDING: dict[str, str] = {}
