"""`evolve` with map-elites, what it measures, and the tile layers that designers bring."""

import json

import numpy as np
import pandas as pd
import pytest
from conftest import PHONE
from helpers import scorer_for

import antgpu
from antgpu import Foraging, InputError
from antgpu.backends import open_backend
from antgpu.engine.race import genome_of, repeat_runs
from antgpu.foraging.sites import Level
from antgpu.foraging.walks import walks_of
from antgpu.runs.evolvable import ChampionRun

QUICK = {"algorithm": "map-elites", "colonies": 100, "generations": 4, "final_trials": 16, "cells": 5}


def small(objective="steps", **options):
    return Foraging.random(nodes=40, food_count=3, objective=objective, **options)


def contents(result):
    return result.digest, result.archive.x, result.archive.fun.tolist(), result.archive.cells.tolist()


@pytest.mark.parametrize(
    ("objective", "dead_end"), [("steps", "stop"), ("coverage", "backtrack"), ("harvest", None)]
)
def test_the_measures_are_those_of_the_walks(objective, dead_end):
    problem = small(objective, **({"dead_end": dead_end} if dead_end else {}))
    genes = problem.baselines()["textbook"]
    genome = genome_of(problem, genes)[None]
    scores = scorer_for(problem.watched()).evaluate(genome, np.array([3]), np.uint64(1))
    run = ChampionRun(genes, open_backend("serial"), 3, np.uint64(1))
    walks = walks_of(problem.colony, Level(problem.network, problem.places), run)
    marked, trodden, foods = set(), [], set()
    for ant in (it for it in walks.ants if len(it.trail)):
        trodden += [arc in marked for arc in ant.trail]
        marked.update(ant.trail)
        foods.add(walks.nodes_of(ant)[-1])
    expected = [
        100 * len({node for ant in walks.ants for node in walks.nodes_of(ant)}) / 40,
        100 * np.mean(trodden),
        np.mean([len(ant.arcs) for ant in walks.ants]),
        len(foods),
        sum(len(ant.trail) > 0 for ant in walks.ants),
    ]
    assert scores.outputs.behaviour[0] == pytest.approx(expected[: len(problem.behaviours())], rel=1e-5)
    assert scores.fitness == scorer_for(problem).evaluate(genome, np.array([3]), np.uint64(1)).fitness


@pytest.mark.parametrize("problem", [small(), small("harvest", placements=2)], ids=["steps", "levels"])
def test_the_maps_figures_hold_on_other_seeds(problem):
    result = antgpu.evolve(
        problem, algorithm="map-elites", colonies=500, generations=20, trials=2, final_trials=200
    )
    archive = result.archive
    genomes = np.array([genome_of(problem, genes) for genes in archive.x])
    scores = repeat_runs(scorer_for(problem.watched()), genomes, 200, np.uint64(99))
    fitness = scores.fitness.reshape(len(archive), -1).mean(axis=1)
    measures = scores.outputs.behaviour.reshape(len(archive), 200, -1).mean(axis=1)[:, :2]
    cells = measures / np.array(archive.ranges)[:, 1] * archive.shape
    assert len(archive) > 10 and (np.abs(cells - 0.5 - archive.cells) < 1.5).all(axis=1).mean() > 0.9
    assert np.median(archive.fun / fitness) == pytest.approx(1, abs=0.02)
    assert archive.x[archive.cells.tolist().index(list(archive.champions_cell))] == result.champion.genes


def test_a_resumed_run_gives_the_unbroken_map(tmp_path, no_pictures):
    options = QUICK | {
        "measure": ["foods-found", "steps_per_ant", "deliveries", "ground_covered"],
        "cells": 30,
    }
    antgpu.evolve(small(), **options | {"generations": 2}, record="all", out=tmp_path)
    assert contents(antgpu.resume(tmp_path, generations=4)) == contents(antgpu.evolve(small(), **options))


@pytest.mark.parametrize("objective", ["steps", "harvest"])
def test_a_gpu_gives_the_same_map(objective, cuda):
    options = QUICK | {"colonies": 70, "generations": 3, "final_trials": 4}
    on_gpu, on_cpu = (
        antgpu.evolve(small(objective, ants=8), **options, backend=it) for it in ("cuda", "cpu")
    )
    assert contents(on_gpu) == contents(on_cpu) and (on_gpu.archive.measures == on_cpu.archive.measures).all()


@pytest.mark.parametrize(
    ("problem", "options", "cause"),
    [
        (small(), {"measure": "food_found"}, "did you mean 'foods_found'"),
        (small("harvest"), {"measure": "foods_found"}, "no measure under this objective"),
        (small(), {"measure": ["deliveries"] * 2}, "twice"),
        (small(), {"algorithm": "de"}, "need algorithm='map-elites'"),
        (small(), {"patience": 3}, "leave out patience"),
        (small(), {"ranges": [(0, 1)]}, "2 pairs"),
        (antgpu.Custom(lambda genes: genes.x, {"x": (0, 1)}), {}, "illuminate"),
    ],
)
def test_what_cannot_be_mapped(problem, options, cause):
    with pytest.raises(InputError, match=cause):
        antgpu.evolve(problem, **QUICK | options)


def test_a_cell_is_clicked_in_the_report_and_two_are_replayed(cli, tmp_path, browser):
    (tmp_path / "cave_Walls.csv").write_text(layer(ROOM))
    flags = "--colonies", 100, "--generations", 4, "--final-trials", 16, "--cells", "6,5", "--food-count", 2
    measures = "--measure", "ground_covered", "--measure", "steps_per_ant"
    assert cli("evolve", "--graph", "cave_Walls.csv", *measures, *flags, "--out", "a b").returncode == 0
    assert cli("report", "a b").returncode == 0
    table = pd.read_csv("a b/archive.csv")
    first, last = (f"{row.cell_1},{row.cell_2}" for row in table.iloc[[0, -1]].itertuples())
    browser.get((tmp_path / "a b/report.html").as_uri())
    browser.find_element("css selector", f'[data-cell="{last}"]').click()
    shown = browser.find_element("css selector", ".elite-map").text
    assert f"antgpu replay 'a b' --cell {last}" in shown and f"{table.fitness.iloc[-1]:.5g}" in shown
    assert browser.execute_script("return document.documentElement.scrollWidth") <= PHONE
    summary = json.loads(cli("replay", "a b", "--cell", last, "--cell", first, "--json").stdout)
    assert (summary["name"], list(summary["baselines"])) == (f"cell {last}", [f"cell {first}"])
    browser.get((tmp_path / "a b/replay.html").as_uri())
    text = browser.find_element("tag name", "body").text
    assert f"Cell {last} beside cell {first}" in text and "cave_Walls, 7 by 5 cells" in text
    replay = antgpu.replay("a b", cell=table.iloc[0, :2].astype(int).tolist())
    assert replay.runs[0].genes["beta"] == pytest.approx(table.beta[0]) and replay.baseline == "blind"
    assert "cells are 0,0 to 5,4" in cli("replay", "a b", "--cell", "6,0").stderr
    assert "is empty" in cli("replay", "a b", "--cell", "0,4").stderr


ROOM = ["#######", "#..#..#", "#.....#", "#..#..#", "#######"]
FIELD = ["......", ".#..#.", "......", "..#...", "......"]
ISLAND = ["......", ".###..", ".####.", "......"]


def layer(rows, wall="12", floor="-1"):
    return "".join(",".join(wall if cell == "#" else floor for cell in row) + "\n" for row in rows)


@pytest.mark.parametrize(
    ("name", "text", "floor", "rows", "open_cell"),
    [
        ("level", layer(ROOM), None, ROOM, "."),
        ("level", layer(ROOM, "1", "0"), None, ROOM, "."),
        ("level", layer(ROOM, "stone"), None, ROOM, "."),
        ("level", layer(FIELD), None, FIELD, "."),
        ("level_Ground", layer(ISLAND), None, ISLAND, "#"),
        ("level_Collision", layer(ISLAND), None, ISLAND, "."),
        ("level", layer(ISLAND).replace("12", str(12 - 2**31), 2), 12, ISLAND, "#"),  # two are flipped
        ("level", layer(ISLAND), "empty", ISLAND, "."),
    ],
)
def test_a_tile_layer_is_a_map(tmp_path, name, text, floor, rows, open_cell):
    (path := tmp_path / f"{name}.csv").write_text(text)
    grid = antgpu.read_graph(path, floor=floor).grid
    assert grid.tolist() == [[cell == open_cell for cell in row] for row in rows]


@pytest.mark.parametrize(
    ("text", "floor", "cause"),
    [
        (layer(ISLAND), None, "which of those"),
        (layer(ROOM), 5, "-1, 12"),
        (layer(ROOM) + "1,1,1,1\n", None, "line 6"),
    ],
)
def test_a_layer_that_is_unclear_is_an_error(tmp_path, text, floor, cause):
    (tmp_path / "level.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        antgpu.read_graph(tmp_path / "level.csv", floor=floor)


def test_an_edge_list_with_parallel_edges_is_no_layer(tmp_path):
    (tmp_path / "city_roads.csv").write_text("1,2,5,-1\n1,2,6,-1\n2,3,4,-1\n2,3,7,50\n3,4,4,-1\n3,4,2,30\n")
    assert len(antgpu.read_graph(tmp_path / "city_roads.csv", weight="3").nodes) == 4
    with pytest.raises(InputError, match="weight"):
        antgpu.read_graph(tmp_path / "city_roads.csv")
