"""Logs in SQLite, DuckDB and PostgreSQL give what the same rows give in memory, and are only read."""

import os
import sqlite3
from contextlib import closing

import duckdb
import pytest
from samples import LOG, edges, random_log, refused, slow_edges

import trailwise as tw
from trailwise.io.formats import databases

ROWS = random_log(5)
CHEAP = slow_edges(ROWS[ROWS["price"] < 50])
ODD = 'my "log"; DROP TABLE pages'
QUOTED = '"my ""log""; DROP TABLE pages"'


def fill(connection, mark="?"):
    cursor = connection.cursor()
    cursor.execute(f'CREATE TABLE {QUOTED} ("user" text, page text, time timestamp, price float8)')
    rows = [(row.user, row.page, str(row.time), row.price) for row in ROWS.itertuples()]
    cursor.executemany(f"INSERT INTO {QUOTED} VALUES ({', '.join([mark] * 4)})", rows)
    cursor.execute("CREATE TABLE pages (id text, size int)")
    cursor.execute("INSERT INTO pages VALUES ('Home', 3), ('007', 4)")


@pytest.fixture(params=[sqlite3, duckdb], ids=["sqlite", "duckdb"])
def driver(request, monkeypatch):
    monkeypatch.setattr(databases, "_ROWS", 70)
    return request.param


@pytest.fixture
def file(driver, tmp_path):
    path = tmp_path / "it's 100% #1.db"
    with closing(driver.connect(str(path))) as connection:
        fill(connection)
        connection.commit()
    return path


def test_a_file(file):
    assert edges(tw.read_events(file, **LOG)) == slow_edges(ROWS)
    assert edges(tw.read_events(file, **LOG, table=ODD, where="price < 50")) == CHEAP
    network = tw.read_events(file, **LOG, query=f"select * from {QUOTED} where price < 50;")
    assert edges(network) == CHEAP
    assert network.with_nodes(file, table="pages").nodes["size"].dropna().to_dict() == {"007": 4, "Home": 3}
    with refused("table= or query=.*'pages'"):
        tw.read_edges(file)
    with refused("Did you mean 'pages'"):
        tw.read_edges(file, table="page")
    with refused("no rows"):
        tw.read_edges(file, query="select * from pages where size > 9")


def test_a_connection_stays_open(driver):
    with closing(driver.connect(":memory:")) as connection:
        fill(connection)
        connection.execute(f"CREATE TEMP VIEW cheap AS SELECT * FROM {QUOTED} WHERE price < 50")
        assert edges(tw.read_events(connection, **LOG, table="cheap")) == CHEAP
        assert connection.execute("SELECT count(*) FROM pages").fetchall() == [(2,)]


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM pages",
        "SELECT 1, 2; DELETE FROM pages",
        "WITH gone AS (SELECT 1) DELETE FROM pages RETURNING *",
        "WITH one AS (SELECT 1) REPLACE INTO pages VALUES ('a', 1)",
        "ATTACH 'other.db' AS other",
        "VACUUM INTO 'other.db'",
        "COPY pages TO 'other.csv'",
        "SELECT * FROM read_csv('beside.csv')",
        "SELECT load_extension('beside.csv'), 1",
    ],
)
def test_a_query_only_reads_the_database(file, monkeypatch, query):
    monkeypatch.chdir(file.parent)
    (file.parent / "beside.csv").write_text("a,b\nx,y\n")
    before = {path: path.read_bytes() for path in file.parent.iterdir()}
    with refused("only read|Cannot read"):
        tw.read_edges(file, query=query)
    assert {path: path.read_bytes() for path in file.parent.iterdir()} == before


def test_table_is_only_for_databases(write):
    for data in (write("a,b\nx,y\n"), [("x", "y")]):
        with refused("are for a database"):
            tw.read_edges(data, table="log")


@pytest.fixture(params=[False, True], ids=["transaction", "autocommit"])
def postgres(request):
    socket = os.environ.get("TRAILWISE_POSTGRES")
    if not socket:
        pytest.skip("set TRAILWISE_POSTGRES to the socket of a scratch server, as .ci/run does")
    from pg8000 import dbapi

    with closing(dbapi.connect("postgres", unix_sock=socket)) as connection:
        connection.autocommit = request.param
        connection.cursor().execute("SET search_path = pg_temp")  # so that nothing outlasts the test
        fill(connection, "%s")
        yield connection


def test_postgresql(postgres):
    assert edges(tw.read_events(postgres, **LOG, table=ODD)) == slow_edges(ROWS)
    typed = "md5(\"user\")::uuid AS user, time AT TIME ZONE 'UTC' AS time, price::numeric, "
    typed += "jsonb_build_object('page', page) AS about"
    query = f"SELECT {typed} FROM {QUOTED} WHERE page LIKE '%'"
    assert (
        edges(tw.read_events(postgres, **LOG | {"node": "about.page"}, query=query, where="price < 50"))
        == CHEAP
    )
    with refused("table= or query="):
        tw.read_edges(postgres)


def test_postgresql_is_not_written_and_keeps_its_transaction(postgres):
    cursor = postgres.cursor()
    cursor.execute("CREATE SEQUENCE public.counter")
    with refused("read-only"):
        tw.read_edges(postgres, query="SELECT nextval('public.counter'), 1")
    cursor.execute("DROP SEQUENCE public.counter")
    cursor.execute("SELECT count(*) FROM pages")
    assert cursor.fetchone() == [2]


def test_a_query_may_end_in_a_comment():
    with closing(sqlite3.connect(":memory:")) as database:
        assert edges(tw.read_edges(database, query="SELECT 'a;', 'b'; -- all; of it")) == {("a;", "b"): 1}
        with refused("one SELECT"):
            tw.read_edges(database, query="SELECT 1, 2; -- and\nSELECT 3, 4")
