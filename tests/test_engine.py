"""Evolution, statistics, the race, and the promises about backends."""

import multiprocessing
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from helpers import Hikers, graph_of, quick, runs_of, start_run, timeless

import antgpu
from antgpu.backends import host_arguments, open_backend
from antgpu.engine.race import genome_of
from antgpu.optimizers.genetic import Rates
from antgpu.runs.evolution_history import MOST_SAMPLES


def two_generations(**options):
    run = start_run(antgpu.Foraging.random(nodes=30, ants=3), **options)
    run.advance()
    first = run.snapshot()
    run.advance()
    return first.genes[np.argsort(first.fitness, kind="stable")], run.snapshot().genes


@pytest.mark.parametrize(
    ("colonies", "elitism", "discard", "elites", "parents"),
    [
        (3000, 0.1, 0.4, 300, 1800),
        (5, 0.1, 0.5, 1, 2),
        (10, 0.35, 0.15, 4, 8),
        (1, 0, 0.9, 0, 1),
        (3, 0.5, 0.5, 2, 2),
        (50, 0.29, 0, 15, 50),
    ],
)
def test_counts_round_half_up(colonies, elitism, discard, elites, parents):
    rates = Rates(elitism=elitism, discard=discard)
    assert (rates.elites(colonies), rates.parents(colonies)) == (elites, parents)


def test_elites_stay_and_clones_come_evenly_from_the_kept():
    ranked, children = two_generations(colonies=2001, crossover=0, mutation=0)
    assert (children[:200] == ranked[:200]).all()
    rank_of = {genes.tobytes(): rank for rank, genes in enumerate(ranked)}
    parents = np.array([rank_of[child.tobytes()] for child in children[200:]])
    assert 1190 < parents.max() < 1201
    assert parents.mean() == pytest.approx(600, abs=30)


def test_a_crossed_pair_shares_out_its_parents_genes():
    ranked, children = two_generations(colonies=2000, elitism=0, crossover=0.7, mutation=0)
    owners = np.array([[np.flatnonzero(ranked[:, g] == child[g])[0] for g in range(5)] for child in children])
    couples = np.sort(owners.reshape(-1, 2, 5), axis=1)
    assert (couples == couples[:, :, :1]).all(axis=(1, 2)).mean() > 0.99  # a few values occur twice
    mixed = (owners != owners[:, :1]).any(axis=1).mean()
    assert mixed == pytest.approx(0.7 * (1 - 2 / 2**5), abs=0.04)


def test_mutation_redraws_genes_at_its_rate_and_in_range():
    ranked, children = two_generations(colonies=4000, elitism=0, mutation=0.2)
    new = np.column_stack([~np.isin(children[:, g], ranked[:, g]) for g in range(5)])
    assert new.mean(axis=0) == pytest.approx([0.2] * 5, abs=0.025)
    assert np.quantile(children[new[:, 1], 1], [0, 0.5, 1]) == pytest.approx([-4, 0, 4], abs=0.4)


@pytest.mark.parametrize("colonies", [1, 2, 7, 1000])
def test_statistics_match_numpy(colonies):
    run = start_run(antgpu.Foraging.random(nodes=40, ants=5), colonies=colonies)
    run.advance()
    (row,), (genes, fitness, _), sample = run.history.rows, run.snapshot(), run.history.samples[0]
    expected = [*np.quantile(fitness, [0, 0.25, 0.5, 0.75]), fitness.mean()]
    assert row[["best", "q25", "median", "q75", "mean"]].tolist() == pytest.approx(expected, rel=1e-5)
    assert row["mean_beta"] == pytest.approx(genes[:, 1].mean(), abs=1e-5)
    assert sample.histograms[0].tolist() == np.histogram(genes[:, 0], 16, (0, 4))[0].tolist()
    assert (sample.leaders == genes[np.argsort(fitness, kind="stable")][: len(sample.leaders)]).all()


def test_ranking_is_stable_for_any_sign_and_infinity():
    values = (
        np.random.default_rng(0).choice([-np.inf, -2, -1e-40, 0, 1e-40, 3, np.inf], 500).astype(np.float32)
    )
    assert (
        open_backend("serial").argsort(values, 400).tolist()
        == np.argsort(values[:400], kind="stable").tolist()
    )


def test_steps_count_the_population_alone():
    result = quick(antgpu.Foraging(graph_of([(0, 1, 1), (1, 2, 1)]), 0, [2], ants=7))
    assert result.steps == 60 * 4 * 7 * 2
    assert result.champion.fitness == pytest.approx(2 / (2 + 3))


def test_results_are_pinned_to_the_seed():
    """Stored runs resume to these bits, so they may not move."""
    assert quick(seed=3).digest == "ea5ceb2549f592c1e097abb68a545bcd"
    assert quick(seed=4).digest != quick(seed=3).digest


@pytest.mark.parametrize("colonies", [1, 2, 33])
@pytest.mark.parametrize("threads", [2, 5])
def test_cpu_matches_serial(colonies, threads):
    ours, reference = quick(colonies=colonies, threads=threads), quick(colonies=colonies, backend="serial")
    assert (ours.digest, ours.champion, timeless(ours.history)) == (
        reference.digest,
        reference.champion,
        timeless(reference.history),
    )


def digest_of_a_run(_=None):
    return quick(threads=2).digest


@pytest.mark.skipif(not hasattr(os, "fork"), reason="no fork on this system")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_cpu_works_after_a_fork():
    expected = digest_of_a_run()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(digest_of_a_run).get(60) == expected


def test_cpu_works_from_two_threads():
    with ThreadPoolExecutor(2) as pool:
        assert set(pool.map(digest_of_a_run, range(4))) == {digest_of_a_run()}


def test_the_champion_beats_the_baselines_and_its_fitness_is_not_luck():
    problem = antgpu.Foraging.random()
    result = quick(problem, colonies=500, generations=15, final_trials=2000)
    champion = result.champion
    assert champion.interval[1] < min(baseline.interval[0] for baseline in result.baselines.values())
    truth = runs_of(problem, genome_of(problem, champion.genes), 20_000).fitness
    assert champion.fitness == pytest.approx(truth.mean(), abs=4 * truth.std() / np.sqrt(2000))
    assert champion.interval[1] - champion.fitness == pytest.approx(
        1.96 * truth.std() / np.sqrt(2000), rel=0.25
    )
    assert result.history["best"][-1] < 0.7 * champion.fitness < result.history["leader"][-1]


def test_children_inherit_state():
    run = start_run(Hikers(), colonies=200)
    for _ in range(14):
        run.advance()
    position, age = run.snapshot().state
    assert (age == 14).all()
    assert run.snapshot().fitness == pytest.approx(abs(position - 10))
    assert run.history.rows["best"][0] > 9 and run.history.rows["best"].min() < 0.1


def test_the_field_of_the_race_is_capped_and_spans_the_run():
    run = start_run(Hikers(), colonies=10)
    for _ in range(1000):
        run.advance()
    kept = [sample.generation for sample in run.history.samples]
    assert kept == [*range(1, 1000, 8), 1000] and len(kept) <= MOST_SAMPLES + 1


def test_patience_counts_generations_since_the_lowest_median():
    result = quick(generations=500, patience=3)
    assert result.stopped_by == "patience"
    assert result.history["median"].argmin() + 1 == result.generations - 3


def test_time_alone_lifts_the_limit_on_generations():
    result = quick(generations=None, time=0.2, colonies=4)
    assert result.stopped_by == "time"
    assert result.history["seconds"][:-1].sum() < 0.2 <= result.seconds["total"]


def test_a_callback_sees_each_row_and_can_stop():
    rows = []
    result = quick(generations=50, callback=lambda row: rows.append(row) or row["generation"] == 3)
    assert (result.generations, result.stopped_by) == (3, "callback")
    assert [row["median"] for row in rows] == result.history["median"].tolist()


def test_the_library_is_silent_writes_nothing_and_returns_the_callers_nodes(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    nest, food = ("n", 1), frozenset("f")
    result = quick(antgpu.Foraging(graph_of([(nest, 7, 1), (7, food, 2)]), nest, [food]))
    assert result.routes == [antgpu.Route(food, [nest, 7, food], 3, [nest, 7, food], 3)]
    assert result.plot_convergence().get_xlabel() == "Generation"
    assert result.plot_routes().collections
    assert capfd.readouterr() == ("", "") and not list(tmp_path.iterdir())


def test_rules_may_be_given_to_evolve():
    assert quick(ants=5).digest == quick(antgpu.Foraging.random(nodes=60, ants=5)).digest != quick().digest
    with pytest.raises(antgpu.InputError, match="did you mean 'colonies'"):
        quick(colonys=5)


def test_starving_colonies_get_advice():
    comb = graph_of([(i, i + 1, 1) for i in range(40)] + [(i, f"tooth{i}", 1) for i in range(40)])
    with pytest.warns(antgpu.InputWarning, match="backtrack"):
        quick(antgpu.Foraging(comb, 0, [40], dead_end="stop"))


def test_every_public_name_is_there_and_documented():
    assert all(getattr(antgpu, name).__doc__ for name in antgpu.__all__)


def test_an_array_is_not_taken_for_a_dead_one_that_had_its_id():
    kept = len(host_arguments._packed_arrays)
    ids = set()
    for size in range(1, 50):
        values = np.zeros(size, np.float32)
        ids.add(id(values))
        words = np.frombuffer(host_arguments.pack(((values,), np.uint32(7))).words, np.uint64)
        assert words.tolist() == [0, 0, size, 4, values.ctypes.data, size, 4, 7]
        del values
    assert len(ids) < 49 and len(host_arguments._packed_arrays) <= kept
