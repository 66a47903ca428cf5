"""The wording of notes about hypotheses, and those of `rank`, `compare`, `adherence` and `explain`."""

WORDING: dict[str, str] = {
    "about": "{subjects:list}: {note}",
    "likewise": "{note} Likewise {others:list}.",
}
