"""What people call their columns, in the form that `name_key` gives."""

import re

from trailwise.io.table import name_key

ENDS = (
    ("source", "target"),
    ("from", "to"),
    ("origin", "destination"),
    ("origin", "dest"),
    ("orig", "dest"),
    ("src", "dst"),
    ("src", "dest"),
    ("src", "tgt"),
    ("source", "destination"),
    ("sender", "receiver"),
    ("sender", "recipient"),
    ("prev", "curr"),
    ("previous", "next"),
    ("start", "end"),
    ("pickup", "dropoff"),
    ("node1", "node2"),
)
WEIGHTS = ("count", "counts", "weight", "weights")
COUNTS = (*WEIGHTS, "frequency", "freq", "n", "cnt")
FLOWS = ("value", "flow", "flows", "trips", "clicks", "transitions", "total", "w")
PATHS = ("path", "paths", "sequence", "sequences", "seq", "trail", "trace", "variant", "route", "journey")
TRIPS = ("trail", "session", "case", "trip", "seq", "sequence", "traj", "trajectory", "journey", "visit")
USERS = ("user", "userpseudo", "visitor", "customer", "client", "anonymous", "distinct")
TRAILS = TRIPS + USERS
NODES = ("node", "page", "url", "activity", "state", "poi", "place", "location", "item", "track", "event")
TIMES = ("time", "timestamp", "datetime", "date", "ts", "datetaken", "createdat", "eventtime")
UNIX_TIMES = ("uts", "unixtime", "unixtimestamp")
GROUPS = ("paper", "group", "doi", "team", "project", "publication")
MEMBERS = ("author", "member", "person", "actor")
LATITUDES = ("lat", "latitude")
LONGITUDES = ("lon", "long", "lng", "longitude")
COORDINATE = r"(lat|latitude|lon|lng|long|longitude)\d?$|^(latitude|longitude)"

_HEADINGS = {
    *(word for pair in ENDS for word in pair),
    *(COUNTS + FLOWS + PATHS + TRAILS + NODES + TIMES + GROUPS + MEMBERS + LATITUDES + LONGITUDES),
    *("id", "label", "name", "type", "category", "title", "step", "year"),
} - {"n", "w", "visit", "anonymous", "distinct"}  # as likely a node

TOTAL = re.compile(
    r"((grand|row|col|column)\W?)?(totals?|totale|totaal|gesamt\w*|summe|insgesamt|合计|合計|总计|итого)\W*",
    re.I,
)


def is_heading(cell: str) -> bool:
    word = name_key(cell)
    return word in _HEADINGS or re.sub(r"(node)?(id|name)$", "", word) in _HEADINGS
