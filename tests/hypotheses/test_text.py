import builtins
import os
import random

import pytest

import trailwise as tw


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("uniform", tw.uniform()),
        (" linked()*toward( degree ) ", tw.linked() * tw.toward("degree")),
        ("same(home town)", tw.same("home town")),
        ("same(org:group)", tw.same("org:group")),
        ("same(catégorie)", tw.same("catégorie")),
        ("same(“a, (b)”)", tw.same("a, (b)")),
        ('same("say \\"hi\\"")', tw.same('say "hi"')),
        ("toward(zip, 007)", tw.toward("zip", "007")),
        ("toward(class, 3B)", tw.toward("class", "3B")),
        ("toward(even, true)", tw.toward("even", True)),
        ("toward(day, 2020-02-14)", tw.toward("day", "2020-02-14")),
        ("toward(name, 'None')", tw.toward("name", "None")),
        ("near(lat, lon, km=.5, kernel=within)", tw.near("lat", "lon", 0.5, "within")),
        ("central(lat, lon, at=(-33.9, 18.4))", tw.central("lat", "lon", at=[-33.9, 18.4])),
        ("similar([title, tags], top=5)", tw.similar(["title", "tags"], 5)),
        ("scent(label, need='world war')", tw.scent("label", "world war")),
        ("between(k, {a: {b: 2}, (b, a): 1e-3})", tw.between("k", {"a": {"b": 2}, ("b", "a"): 0.001})),
        (
            "0.7*same(a)*same(b)**2 + .3*uniform",
            0.7 * (tw.same("a") * tw.same("b") ** 2) + 0.3 * tw.uniform(),
        ),
        ("(same(a) + back()) * 2 + linked", 2 * (tw.same("a") + tw.back()) + tw.linked()),
        (
            "mixed(device, {pc:uniform(), tv: (back())})",
            tw.mixed("device", {"pc": "uniform", "tv": tw.back()}),
        ),
        (
            "mixed('position < 3', {true: back, false: uniform})",
            tw.mixed("position < 3", {True: "back", False: "uniform"}),
        ),
    ],
)
def test_text_means_what_python_does(text, expected):
    assert tw.parse(text) == expected == tw.parse(repr(expected))


def test_tables_appear_as_file_names(tmp_path):
    path = tmp_path / "my flows.csv"
    path.write_text("from,to,weight\na,b,2\n")
    hypothesis = tw.from_edges(path)
    assert "my flows.csv" in repr(hypothesis)
    assert tw.parse(repr(hypothesis)) == hypothesis
    assert hypothesis.files == (str(path),)


@pytest.mark.parametrize(
    ("text", "marks", "message"),
    [
        ("linked() * twoard(degree)", "           ^^^^^^", "Did you mean 'toward'"),
        ("same(a) same(b)", "        ^^^^", "Expected +"),
        ("same(a", "      ^", "comma or )"),
        ("same('a)", "     ^", "not closed"),
        ("near(lat)", "^^^^^^^^^", "lon"),
        ("close(age, -1)", "^^^^^^^^^^^^^^", "above 0"),
        ("-0.5 * uniform", "     ^", "from 0 up"),
        ("uniform ** -1", "           ^^", "away_from"),
        ("", "^", "Expected a hypothesis"),
    ],
)
def test_errors_underline_the_place(text, marks, message):
    with pytest.raises(tw.TrailwiseError) as caught:
        tw.parse(text)
    assert message in str(caught.value)
    assert str(caught.value).split("\n")[-2:] == [f"  {text}", f"  {marks}"]


@pytest.mark.parametrize("text", ["uniform+" * 5000, "(" * 500, "same(" + "[" * 500, "mixed(a, {b: " * 500])
def test_long_or_deep_text_is_refused(text):
    with pytest.raises(tw.TrailwiseError, match=r"limit|deep"):
        tw.parse(text)


def test_fuzzed_text_gives_a_hypothesis_or_our_error(monkeypatch, tmp_path):
    tw.parse("between(a, {b: {c: 1}})")  # lazy imports may use exec; parsing may not
    monkeypatch.chdir(tmp_path)
    names = sorted(tw.hypotheses.recipe.Recipe.named)
    values = [
        "a",
        "'b c'",
        "1",
        "-2.5",
        "1e999",
        "None",
        "true",
        "[]",
        "[1, 2]",
        "[a, [b]]",
        "{}",
        "{a: uniform}",
    ]
    values += [
        "{a: {b: 1}}",
        "{a: {b: c}}",
        "{[a, b]: [1]}",
        "uniform()",
        "km=2",
        "top=0",
        "at=a",
        "need=[1]",
        "é",
        "9" * 400,
    ]
    noise = [*"()[]{},:=*+-'\"\\.\0\n ", "**", "__import__('os')", "lambda", "open('made', 'w')", "\ud800"]
    rng, parsed = random.Random(0), 0
    for forbidden in ("eval", "exec"):
        original = getattr(builtins, forbidden)

        def guard(source, *args, original=original, **options):
            assert not isinstance(source, str) or "made" not in source
            return original(source, *args, **options)

        monkeypatch.setattr(builtins, forbidden, guard)
    for _ in range(6000):
        calls = [
            f"{rng.choice(names)}({', '.join(rng.choices(values, k=rng.randrange(4)))})"
            for _ in range(rng.choice([1, 1, 2]))
        ]
        text = rng.choice([" * ", " + ", " ** 2 + 0.5 * "]).join(calls)
        for _ in range(rng.choice([0, 0, 1, 3])):
            place = rng.randrange(len(text))
            text = text[:place] + rng.choice(noise) + text[place + rng.randrange(2) :]
        try:
            hypothesis = tw.parse(text)
        except tw.TrailwiseError:
            continue
        parsed += 1
        assert isinstance(hypothesis, tw.Hypothesis), text
    assert parsed > 100 and not list(tmp_path.iterdir())


@pytest.mark.skipif(os.name == "nt", reason="these are plain file names elsewhere")
@pytest.mark.parametrize("name", [r"C:\temp\new.csv", r"..\raw\b", r"\\nas\team\flows", r"data\new.csv"])
def test_a_windows_path_has_no_escapes(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    (tmp_path / name).write_text("source,target\na,b\n")
    typed = tw.parse(f'from_edges("{name}")')
    assert typed.files == (str(tmp_path / name),)
    assert tw.parse(repr(typed)) == typed  # as a saved study has it, with the backslashes doubled


def test_other_text_keeps_its_escapes():
    assert tw.parse(r'same("two\nlines")') == tw.same("two\nlines")
