"""`replay`, and the pages in a real browser."""

import json
import math
import shutil
from itertools import pairwise
from pathlib import Path

import networkx as nx
import pandas as pd
import pytest
from conftest import PHONE
from helpers import quick
from PIL import Image

import antgpu
from antgpu.plotting.style import PHONE_WIDTH
from antgpu.runs.report.pictures import PHONE_DPI
from antgpu.runs.scenario import BUNDLED

COURTYARDS = BUNDLED / "courtyards.map"


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    on_a_map = antgpu.Foraging(
        antgpu.read_graph(COURTYARDS), "13,20", ["27,20", "5,44"], objective="harvest", food_units=3
    )
    antgpu.replay(quick(on_a_map, out=folder / "harvest", colonies=20).folder, out=folder / "harvest")
    quick(out=folder / "steps")
    return folder


def test_the_distance_in_walks_csv_gives_the_fitness(runs, cli):
    summary = json.loads(cli("replay", runs / "harvest", "--out", "a", "--seed", 3, "--json").stdout)
    walks = [
        [tuple(map(int, node.split(","))) for node in own.node]
        for _, own in pd.read_csv("a/walks.csv").groupby("ant")
    ]
    network = antgpu.read_graph(COURTYARDS)
    graph = nx.from_scipy_sparse_array(network.matrix())
    nest, *foods = map(network.nodes.index, [summary["nest"], *summary["foods"]])
    least = 3 * sum(nx.shortest_path_length(graph, nest, food, "weight") for food in foods)
    steps = [math.dist(*step) for walk in walks for step in pairwise(walk)]
    assert max(steps) < 1.5 and sum(steps) / least == pytest.approx(summary["fitness"], rel=1e-12)
    assert sorted(walk[-1] for walk in walks) == [(5, 44)] * 3 + [(27, 20)] * 3
    assert Image.open("a/replay.gif").n_frames > 20


@pytest.mark.parametrize("dead_end", ["stop", "backtrack"])
def test_the_walks_of_the_other_objectives_give_their_fitness_on_every_backend(runs, cuda, dead_end):
    replay = antgpu.replay(runs / "steps", dead_end=dead_end)
    steps = sum(len(walk) - 1 for walk in replay.walks)
    deliveries = sum(walk[-1] in replay.problem.foods for walk in replay.walks)
    assert len(replay.walks) == 50 and replay.fitness == pytest.approx(steps / (steps + 60 * deliveries))
    assert antgpu.replay(runs / "steps", dead_end=dead_end, backend="cuda").walks == replay.walks
    assert not (runs / "steps/walks.csv").exists()


def test_a_champion_walks_elsewhere(runs):
    town = antgpu.replay(runs / "harvest", graph=BUNDLED / "riverside.graphml")
    assert len(town.walks) == 3 * len(town.problem.foods) and town.fitness >= 1
    grid = nx.grid_2d_graph(4, 4)
    nx.set_edge_attributes(grid, 1, "length")
    assert antgpu.replay(runs / "harvest", graph=grid, nest=(1, 1), food=[(3, 3)]).walks[0][0] == (1, 1)
    assert antgpu.replay(runs / "harvest", food_count=1).problem.nest == "13,20"
    moved = antgpu.replay(runs / "harvest", food_at=[(10, 20)], baseline="blind")
    assert {(walk[0], walk[-1]) for walk in moved.walks} == {("13,20", "10,20")}


def test_a_long_replay_stays_small(runs, tmp_path, monkeypatch):
    monkeypatch.setattr("antgpu.foraging.replay.files.write_gif", lambda *_: None)
    replay = antgpu.replay(runs / "harvest", food_units=400, baseline="blind", out=tmp_path)
    assert replay.summary()["baselines"]["blind"]["steps"] > 500_000
    assert (tmp_path / "replay.html").stat().st_size < 5e6


def test_resume_sets_aside_the_replay_of_the_earlier_champion(runs, tmp_path):
    def replays():
        return {
            it.name: it.read_bytes() for it in folder.iterdir() if it.name.startswith(("replay", "walks"))
        }

    folder = shutil.copytree(runs / "harvest", tmp_path / "run")
    before = replays()
    antgpu.resume(folder)  # which has nothing left to do
    assert replays() == before and len(before) == 3
    antgpu.resume(folder, generations=5)
    assert replays() == {name.replace(".", "-before-resume."): it for name, it in before.items()}
    (folder / "replay.html").write_text("mine")
    antgpu.resume(folder, generations=6)
    assert (folder / "replay.html").read_text() == "mine"


def test_what_cannot_be_replayed_is_named(runs, cli):
    antgpu.solve([(0, 0), (1, 1)], out="tour")
    assert "nothing to replay" in cli("replay", "tour").stderr
    assert "did you mean 'compass'" in cli("replay", runs / "harvest", "--baseline", "compas").stderr


def is_cut_off(browser):
    return browser.execute_script(
        "return [...document.querySelectorAll('body, .scroll, canvas, input')]"
        f".some(it => it.getBoundingClientRect().right > {PHONE} || it.scrollWidth > it.clientWidth + 1)"
    )


def test_the_page_plays_pauses_and_slides_on_a_phone(runs, browser):
    from selenium.webdriver.support.ui import WebDriverWait

    browser.get((runs / "harvest/replay.html").as_uri())
    button, slider = (browser.find_element("id", name) for name in ("play", "time"))
    WebDriverWait(browser, 20).until(lambda _: float(slider.get_property("value")) > 0)
    browser.execute_script("time = 0; arguments[0].textContent === 'Pause' && arguments[0].click()", button)
    assert button.text == "Play" and not is_cut_off(browser)
    pictures = set()
    for moment in 0, 2.5, 6:
        browser.execute_script(
            f"arguments[0].value = {moment}; arguments[0].dispatchEvent(new Event('input'))", slider
        )
        pictures.update(
            browser.execute_script(
                "return [...document.querySelectorAll('canvas')].map(it => it.toDataURL())"
            )
        )
    captions = [it.text for it in browser.find_elements("tag name", "figcaption")]
    assert len(pictures) == 5 and all("6 delivered" in it for it in captions) and "Compass" in captions[1]
    button.click()
    WebDriverWait(browser, 20).until(lambda _: 0 < float(slider.get_property("value")) < 6)
    assert not browser.get_log("browser")
    assert not browser.execute_script("return performance.getEntriesByType('resource').length")


@pytest.mark.slow
def test_a_report_names_its_groups_and_fits_a_phone(runs, browser, cli):
    quick(out="few", ants=7)
    cli("report", runs / "steps", "few", "--out", "both")
    browser.get(Path("both/report.html").resolve().as_uri())
    browser.execute_script("document.querySelectorAll('details').forEach(it => it.open = true)")
    assert [it.text for it in browser.find_elements("css selector", "td[data-label=Group]")][:2] == [
        "ants 50",
        "ants 7",
    ]
    assert not is_cut_off(browser)
    widths = browser.execute_script("return [...document.images].map(it => it.naturalWidth)")
    assert set(widths) == {PHONE_WIDTH * PHONE_DPI}
