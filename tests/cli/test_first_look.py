import pytest

pytestmark = pytest.mark.slow


@pytest.fixture
def trips(here):
    rows = [
        f"s{i},s{j},{i % 3},{j % 3},{5 + 20 * (i % 3 == j % 3) + i * j % 4}"
        for i in range(30)
        for j in range(30)
    ]
    (here / "trips.csv").write_text("\n".join(["from,to,from_zone,to_zone,count", *rows]))


def test_no_flag_is_needed_and_the_study_runs(command, here, trips):
    done = command("analyze trips.csv")
    assert "--source from --target to" in done.err
    assert "a node with the same zone is 4." in done.out
    assert "How well does each model predict" in (here / "trips.html").read_text()
    assert "a node with the same zone is 4." in command("run trips.toml").out


def test_only_its_own_unchanged_files_are_replaced(command, here):
    (here / "few.csv").write_text("from,to,count\na,b,50\nb,c,30\nc,a,20\n")
    (here / "few.html").write_text("mine")
    for _ in range(2):
        assert "Wrote few-2.toml" in command("analyze few.csv").err
    edited = (here / "few-2.toml").read_text().replace("format = 1", "format = 1  # mine")
    (here / "few-2.toml").write_text(edited)
    assert "Wrote few-3.toml" in command("analyze few.csv").err
    assert ((here / "few.html").read_text(), (here / "few-2.toml").read_text()) == ("mine", edited)


@pytest.mark.parametrize(
    ("header", "row", "taken"),
    [
        ("sender,receiver,time", lambda k: f"p{k % 3},p{k % 4},{k}", "--time time"),
        (
            "paper,year,author,land",
            lambda k: f"w{k // 3},{2000 + k // 6},a{k % 8},L{k % 2}",
            "--attributes land",
        ),
    ],
)
def test_times_of_edges_and_attributes_of_members_are_found(command, here, header, row, taken):
    (here / "log.csv").write_text("\n".join([header, *map(row, range(60))]))
    assert f"{taken} " in command("inspect log.csv").out


def test_a_table_without_steps_asks_for_its_columns(command):
    assert "--trail" in command("analyze pages.csv", 2).err
