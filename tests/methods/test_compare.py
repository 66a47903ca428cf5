"""CompTrails' score. Its adherence columns are tested with `adherence`."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse, stats
from twin import Case, log_evidence, normalised

import trailwise as tw
from trailwise.methods.compare import kernels

WHOLE = {"sample": None, "sync_edges": False}


def divergences(counts, belief):
    def one(p, q):
        return (stats.entropy(p, p + q, base=2) + stats.entropy(q, p + q, base=2)) / 2

    return [one(t / t.sum(), b / b.sum()) if b.any() else 1.0 for t, b in zip(counts, belief, strict=True)]


def score(network, hypothesis, **options):
    return tw.compare([network, network], hypothesis, **options).table["score"][0]


def pair(seed=0, sizes=(40, 90)):
    rng, counts, beliefs = np.random.default_rng(seed), [], []
    for n, volume in zip(sizes, (30, 6), strict=True):
        links = (rng.random((n, n)) < 0.2) | np.roll(np.eye(n, dtype=bool), 1, 1)
        beliefs.append(normalised(links * np.arange(n) + links, links)[0])
        counts.append(rng.poisson(volume * links * rng.random((n, n)) ** 3))
    nodes = [pd.DataFrame({"id": range(n), "size": np.arange(n) + 1}) for n in sizes]
    networks = [
        tw.read_matrix(t).with_links(sparse.csr_array(b)).with_nodes(table)
        for t, b, table in zip(counts, beliefs, nodes, strict=True)
    ]
    return networks, counts, beliefs


@pytest.mark.parametrize("structure", ["none", "links", "observed"])
@pytest.mark.parametrize("abstract", [None, "kind", "tags"])
def test_whole_networks_equal_the_twin(structure, abstract):
    for seed in range(12):
        case, loops = Case.random(seed), bool(seed % 2)
        possible = case.possible(structure, loops)
        hypothesis, weights = case.recipe(possible, 1)
        (belief, silent), counts = normalised(weights, possible), case.counts * possible
        if silent[counts.any(1)].all():
            continue
        if abstract:
            members = np.array([[c in (own or ()) for c in "abcd"] for own in case.sets(abstract)], float)
            silent = members.T @ (counts.sum(1) * ~silent) == 0
            belief, counts = (
                members.T @ (counts.sum(1)[:, None] * belief) @ members,
                members.T @ counts @ members,
            )
        rows = counts.any(1) & ~(silent & (structure == "observed"))
        expected = divergences(
            counts[rows], (belief * (counts > 0) if structure == "observed" else belief)[rows]
        )
        options = {"structure": structure, "abstract": abstract, "loops": loops, **WHOLE}
        for weight_rows in (False, True) if rows.any() else ():
            mean = np.average(expected, weights=counts[rows].sum(1) if weight_rows else None)
            found = score(case.network, hypothesis, weight_rows=weight_rows, **options)
            assert_allclose(found, mean, atol=1e-9, err_msg=repr(hypothesis))


@pytest.mark.parametrize("replace", [False, True])
@pytest.mark.parametrize("sampler", ["random", "snowball"])
def test_agrees_with_the_baseline(baseline, sampler, replace):
    networks, counts, beliefs = pair()
    matrices = [[sparse.csr_array(m * 1.0) for m in group] for group in (counts, beliefs)]
    expected = baseline.comptrails(*matrices, 15, 400, sampler=sampler, replace=replace)
    table = tw.compare(networks, "toward(size)", sample=15, sampler=sampler, replace=replace, runs=8000).table
    spread = np.nanstd(expected, axis=0)
    assert (np.abs(table["score"] - np.nanmean(expected, axis=0)) < 3.5 * spread / np.sqrt(400)).all()
    assert_allclose(table["score_sd"], spread, rtol=0.15)


@pytest.mark.parametrize("replace", [False, True])
@pytest.mark.parametrize("structure", ["none", "links"])
def test_built_in_metrics_equal_callables_on_the_same_samples(structure, replace):
    for seed in range(10):
        case = Case.random(seed, n=12)
        hypothesis = case.recipe(case.possible(structure, False), 1)[0] + 0.01 * tw.toward("label", 0)
        options = {"structure": structure, "sample": 6, "runs": 10, "replace": replace, "loops": False}
        expected = score(case.network, hypothesis, metric=lambda t, b: np.mean(divergences(t, b)), **options)
        assert_allclose(score(case.network, hypothesis, **options), expected, atol=1e-9)


def test_evidence_as_the_metric():
    networks, counts, beliefs = pair()
    found = tw.compare(networks, "toward(size)", metric="hyptrails", k=8, **WHOLE).table["score"]
    assert_allclose(found, [log_evidence(t, (b > 0) + 8 * b) for t, b in zip(counts, beliefs, strict=True)])
    options = {"structure": "none", "sample": 9, "runs": 20}
    expected = score(networks[0], "toward(size)", metric=lambda t, b: log_evidence(t, 1 + 8 * b), **options)
    assert_allclose(score(networks[0], "toward(size)", metric="hyptrails", k=8, **options), expected)


@pytest.mark.parametrize("replace", [False, True])
@pytest.mark.parametrize(
    ("marked", "total", "wanted"),
    [(3, 20, 9), (9, 1000, 9), (12, 30, 15), (25, 30, 20), (400, 1000, 950), (3 * 10**6, 10**7, 10**5)],
)
def test_draws_have_the_exact_distribution(marked, total, wanted, replace):
    rows = 100_000
    drawn, starts = np.tile([float(marked), total - marked], rows), 2 * np.arange(rows)
    steps, quotas, rng = np.full(rows, float(total)), np.full(rows, float(wanted)), np.random.default_rng(0)
    kernels.draw_steps(starts, starts + 2, drawn, steps, quotas, replace, rng)
    assert (drawn[::2] + drawn[1::2] == wanted).all()
    law = stats.binom(wanted, marked / total) if replace else stats.hypergeom(total, marked, wanted)
    points = np.unique(drawn[::2])[:: 1 + wanted // 5000]
    assert (
        np.abs(np.searchsorted(np.sort(drawn[::2]), points, "right") / rows - law.cdf(points)).max() < 0.006
    )


def test_a_snowball_takes_two_layers_and_a_uniform_part_of_one_that_does_not_fit():
    ring = tw.read_paths([[*range(10), 0]]).counts
    for nodes in kernels.sample_nodes(ring.offsets, ring.columns, 2, 50, 3, np.random.default_rng(0)):
        assert (np.diff(nodes) % 10 == 1).all()
    full = tw.read_matrix(np.ones((10, 10))).counts
    chosen = kernels.sample_nodes(full.offsets, full.columns, 2, 20_000, 4, np.random.default_rng(0))
    assert_allclose(np.bincount(chosen.ravel()) / 20_000, 0.4, atol=0.015)


def test_following_the_hypothesis_finds_sparse_metadata():
    known = pd.DataFrame({"id": range(0, 400, 20), "kind": ["a", "b"] * 10})
    network = tw.read_matrix(np.random.default_rng(0).poisson(0.5, (400, 400))).with_nodes(known)
    options = {"structure": "observed", "sampler": "snowball", "sample": 40, "runs": 200}
    by_steps, by_idea = (score(network, "same(kind)", follow=f, **options) for f in ("steps", "hypothesis"))
    assert by_idea < by_steps - 0.03


def test_numbers_depend_on_the_seed_alone():
    networks = pair()[0]
    one = tw.compare(networks, "toward(size)", threads=1).runs
    two = tw.compare(networks, ["uniform", "toward(size)"], threads=2).runs
    assert one["score"].tolist() == two.loc[two["hypothesis"] == "toward(size)", "score"].tolist()
    assert one["score"].tolist() != tw.compare(networks, "toward(size)", seed=1).runs["score"].tolist()


def test_cohens_d_and_why_it_is_left_out():
    networks = pair()[0]
    result = tw.compare(networks, "toward(size)")
    assert (result.settings["sample"], result.settings["sampler"]) == (20, "snowball")
    runs = result.runs.groupby("network")["score"]
    assert_allclose(result.pairs["cohens_d"][0], -runs.mean().diff().iloc[1] / np.sqrt(runs.var().mean()))
    whole = tw.compare(networks, "toward(size)", sample=1.0, runs=20)
    assert whole.pairs["cohens_d"].isna().all() and any("whole network" in note for note in whole.notes)


def test_runs_without_a_row_are_counted():
    network = tw.read_paths([[2 * i, 2 * i + 1] for i in range(20)])
    result = tw.compare([network, network], "uniform", sample=8, sampler="random", runs=100)
    left_out = 100 - len(result.runs) // 2
    assert 0 < left_out < 100 and any(f"Left out {left_out} runs" in note for note in result.notes)


def test_fractional_counts_are_scored_without_drawing_steps():
    _, counts, _ = pair()
    networks = [tw.read_matrix(one / 3) for one in counts]
    result = tw.compare(networks, "uniform", runs=20)
    assert result.table.equals(tw.compare(networks, "uniform", runs=20, sync_edges=False).table)
    assert any("sync_edges=False" in note for note in result.notes)


def test_bad_input():
    (a, b), counts, _ = pair()
    plain = tw.read_matrix(counts[0] / 3)
    for networks, options, message in [
        ([a], {}, "two or more"),
        (a, {}, "two or more"),
        ([a, b], {"sample": 41}, "'network 1', has 40 nodes"),
        ([a, b], {"metric": "kl"}, "Unknown metric"),
        ([a, b], {"k": 3}, "hyptrails"),
        ([a, b], {"runs": 0}, "runs"),
        ([a, b], {"metric": lambda t, b: np.nan}, "finite number"),
        ([a, plain], {}, "not 'network 2'"),
        ([a, plain], {"structure": "none"}, "Network 'network 2'.*'size'"),
    ]:
        with pytest.raises(tw.TrailwiseError, match=message):
            tw.compare(networks, "toward(size)", **options)


def test_notes_that_differ_only_in_their_numbers_are_said_once():
    networks = {
        name: tw.read_matrix(np.array([[stays, 2, 1], [1, 0, 2], [2, 1, 0]])).without_loops()
        for name, stays in {"a": 2, "b": 1200, "c": 3}.items()
    }
    result = tw.compare(networks, "uniform")
    place = result.notes.index("a: Dropped 2 self-steps. The table has the figures for each.")
    assert [row["steps"] for row in result.note_tables[str(place)]] == ["2", "1,200", "3"]
    assert "b        1,200" in str(result)


@pytest.mark.parametrize("options", [{}, {"metric": "hyptrails", "replace": True, "sampler": "random"}])
def test_a_large_network_gives_the_same_without_keeping_its_chances(monkeypatch, options):
    graph = tw.simulate.barabasi_albert(80, 4)
    networks = [tw.simulate.walk(graph, "same(type)", seed=seed) for seed in (0, 1)]
    ideas = ["toward(degree)", "same(type) + higher(degree)"]
    for structure in ("links", "none"):
        kept = tw.compare(networks, ideas, structure=structure, runs=20, **options)
        with monkeypatch.context() as patch:
            patch.setattr("trailwise.methods.compare.prepared.MOST_KEPT", 0)
            looked_up = tw.compare(networks, ideas, structure=structure, runs=20, **options)
        pd.testing.assert_frame_equal(looked_up.runs, kept.runs, rtol=1e-12)


def test_few_sources_are_scored_on_all_nodes_by_default():
    rng = np.random.default_rng(0)
    counts = [np.vstack([rng.poisson(3, (1, 150)), np.zeros((149, 150))]) for _ in range(3)]
    networks = list(map(tw.read_matrix, counts))
    result = tw.compare(networks, "uniform", runs=50)
    assert result.settings["sample"] is None and result.table["score"].notna().all()
    assert tw.compare(networks, "uniform", runs=50, sample=20).table["score"].isna().all()
