"""The wording of the notes of `find_subgroups`, `select_order`, `simulate` and studies."""

WORDING: dict[str, str] = {}
