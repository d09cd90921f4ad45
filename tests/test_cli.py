"""The commands as a user meets them."""

import json
import re
import subprocess
import sys
from pathlib import Path

import networkx as nx
import pandas as pd
import pytest
from helpers import QUICK_FLAGS
from standin import arrays

from antgpu import Foraging
from antgpu.backends import open_backend
from antgpu.diagnostics import checkup
from antgpu.diagnostics.timing import time_generation
from antgpu.engine.population import Population

HOSTILE = ["<script>alert(1)</script>", "$x^$", "=1+1", "[/red]"]


def test_evolve_writes_a_whole_run_folder(cli):
    done = cli("evolve", *QUICK_FLAGS, "--json", "--figure-format", "svg")
    summary, (folder,) = json.loads(done.stdout), Path("runs").iterdir()
    assert summary == json.loads((folder / "summary.json").read_text())
    assert (summary["backend"], summary["generations"], summary["format"]) == ("cpu", 4, 3)
    assert 0 < summary["seconds"]["colonies"] < summary["seconds"]["total"]
    assert summary["baselines"]["textbook"]["genes"] == {
        "alpha": 1,
        "beta": 2,
        "greed": 0,
        "explore": 0,
        "deposit": 0.5,
    }
    assert f"Nest: {summary['problem']['nest']}" in done.stderr
    assert pd.read_csv(folder / "history.csv")["steps"].sum() == summary["steps"]
    results = pd.read_csv(folder / "results.csv", index_col="name")
    assert results.loc["champion", "fitness"] == pytest.approx(summary["champion"]["fitness"])
    routes = pd.read_csv(folder / "routes.csv").dropna()
    assert len(routes) and (routes["length"] >= routes["shortest_length"] - 1e-9).all()
    roles = nx.get_node_attributes(nx.read_graphml(folder / "graph.graphml"), "role")
    assert sorted(roles.values()) == ["food"] * 5 + ["nest"]
    for picture in "convergence", "routes":
        assert (folder / f"{picture}.png").read_bytes().startswith(b"\x89PNG")
        assert "<svg" in (folder / f"{picture}.svg").read_text()


@pytest.mark.parametrize("scenario", ["table1", "figure2", "riverside"])
@pytest.mark.slow
def test_a_runs_own_scenario_repeats_it(cli, scenario):
    first = cli("evolve", scenario, *QUICK_FLAGS, "--ants", 20, "--seed", 5, "--out", "a")
    again = json.loads(cli("evolve", "a/scenario.toml", "--json").stdout)
    assert f"Digest: {again['digest']}" in first.stdout and "champion" in first.stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("evolve --colonies 0", "colonies must be greater than or equal to 1, not 0"),
        ("evolve --mutation 1.5", "mutation must be less than or equal to 1"),
        ("evolve --discard 1", "discard must be less than 1"),
        ("evolve --elitism 0.7", "elitism + discard must be at most 1"),
        ("evolve --nest nowhere", "the nest 'nowhere' is unknown"),
        ("evolve --nest 3 --food 3", "both the nest and a food"),
        ("evolve --nest-at north", "a point is X,Y"),
        ("evolve --nodes 4", "too few places"),
        ("evolve --nodes 999999999", "nodes must be less than or equal to 5000000"),
        ("evolve --colonies 1000000000 --backend cpu", "MB of memory"),
        ("evolve --graph absent.csv", "absent.csv: No such file"),
        ("evolve --graph .", ".: Is a directory"),
        ("evolve --directed", "there is no --graph"),
        ("evolve --backend gpu", "'auto', 'cuda', 'cpu' or 'serial'"),
        ("evolve --colonies many", "Invalid value for '--colonies'"),
        ("evolve --colonys 5", "--colonies"),
        ("evolve tabel1", "did you mean 'table1'"),
        ("resume nowhere", "not a run folder"),
        ("report nowhere", "not a run folder"),
        ("bench --repeats 0", "repeats must be"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(cli, arguments, message):
    done = cli(*arguments.split())
    assert (done.returncode, done.stdout) == (2, "")
    (line,) = done.stderr.splitlines()
    assert message in line
    assert not list(Path().glob("runs/*"))


def test_another_run_is_never_overwritten(cli):
    cli("evolve", *QUICK_FLAGS, "--out", "a")
    before = Path("a/summary.json").read_bytes()
    done = cli("evolve", *QUICK_FLAGS, "--seed", 1, "--out", "a")
    assert done.returncode == 2 and "never overwritten" in done.stderr
    assert Path("a/summary.json").read_bytes() == before


def test_help_imports_nothing_heavy():
    code = "import sys, antgpu.cli.program; antgpu.cli.program.make_app(())\n"
    code += "print({'numpy', 'numba', 'pydantic', 'matplotlib'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@pytest.mark.slow
def test_users_text_stays_text(cli):
    Path("g.csv").write_text("source,target,length\n" + "".join(f"@nest,{name},1\n" for name in HOSTILE))
    foods = [part for name in HOSTILE for part in ("--food", name)]
    done = cli(
        "evolve",
        *QUICK_FLAGS,
        "--graph",
        "g.csv",
        "--nest",
        "@nest",
        *foods,
        "--out",
        "=<b>",
        "--figure-format",
        "svg",
    )
    assert all(name in done.stderr for name in HOSTILE)
    routes = pd.read_csv("=<b>/routes.csv")
    assert "'=1+1" in routes["food"].tolist() and routes["shortest_path"].str.startswith("'@nest").all()
    assert cli("report", "=<b>").returncode == 0
    page = Path("=<b>/report.html").read_text()
    assert "<script" not in page and "<b>" not in page
    assert "&lt;script&gt;alert(1)" in page and ">=1+1</td>" in page and ">$x^$</td>" in page
    assert pd.read_csv("=<b>/runs.csv")["folder"].tolist() == ["'=<b>"]
    assert page.count('src="data:image/png') == page.count("src=") == 5


@pytest.mark.slow
def test_a_report_groups_seeds_and_compares_them(cli):
    for objective in "steps", "coverage":
        for seed in range(4):
            cli(
                "evolve",
                *QUICK_FLAGS,
                "--ants",
                5,
                "--objective",
                objective,
                "--seed",
                seed,
                "--out",
                f"{objective}{seed}",
            )
    assert cli("report", *sorted(Path().glob("[sc]*"), reverse=True), "--out", "both").returncode == 0
    page, table = Path("both/report.html").read_text(), pd.read_csv("both/runs.csv")
    assert table.groupby("group")["objective"].agg(set).to_dict() == {"A": {"steps"}, "B": {"coverage"}}
    # Every A is below every B, as in 2 of the 70 orderings.
    assert re.search(f">0</td><td[^>]*>{2 / 70:.4g}</td>", page)
    assert "objective steps is lower" in page and "differ in their graph, rules, data or code" in page


@pytest.mark.slow
def test_bench_times_every_backend_and_compares_digests(cli, stand_in):
    stand_in()
    done = cli("bench", "--colonies", 40, "--colonies", 9, "--repeats", 2, "--json", "--out", "b")
    report = json.loads(done.stdout)
    assert [(row["colonies"], row["backend"]) for row in report["rows"]] == [
        (n, b) for n in (9, 40) for b in ("serial", "cpu", "cuda")
    ]
    assert report["digests_agree"] and all(
        0 < row["colonies_ms"] < row["generation_ms"] for row in report["rows"]
    )
    assert len(pd.read_csv("b/bench.csv")) == 6 and Path("b/bench.png").exists()


def test_bench_without_a_device_estimates_nothing(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    done = cli("bench", "--colonies", 20, "--repeats", 1, "--out", "b")
    for text in done.stdout, Path("b/bench.md").read_text():
        assert "cuda: not measured" in text and "142,644.0" in text and "GTX 560 Ti" in text
    assert set(pd.read_csv("b/bench.csv")["backend"]) == {"serial", "cpu"}


def test_bench_fails_when_digests_differ(cli, monkeypatch):
    digests = iter(range(100))
    monkeypatch.setattr("antgpu.engine.population.Snapshot.digest", property(lambda _: str(next(digests))))
    assert cli("bench", "--colonies", 20, "--repeats", 1, "--backend", "cpu").returncode == 1


def test_doctor_proves_a_device(cli, cuda, monkeypatch):
    monkeypatch.setattr("antgpu.cli.doctor.all_samples", Foraging.samples)  # test_cuda.py runs them all
    if "standin" in type(sys.modules["cupy"]).__module__:
        monkeypatch.setattr("antgpu.diagnostics.checkup.installed_libraries", lambda: ["the stand-in"])
        monkeypatch.setattr("antgpu.diagnostics.checkup.array_on_a_gpu", lambda _: arrays.zeros(5))
    report = json.loads(cli("doctor", "--json").stdout)
    assert "every search matches" in str(report["checks"])
    assert report["gpu_proven"]
    assert {
        "subject": "kernel forage",
        "status": "ok",
        "detail": "matches serial on cuda",
        "fix": "",
    } in report["checks"]


def test_doctor_names_the_fix_and_a_kernel_that_differs(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    monkeypatch.setattr(checkup, "find_spec", lambda _: None)
    monkeypatch.setattr(
        checkup, "kernel_results", lambda _, backend: {"breed": "same", "forage": backend.name}
    )
    done = cli("doctor")
    assert done.returncode == 1
    assert 'pip install ".[cuda13]"' in done.stdout and "differs from serial on cpu" in done.stdout


def test_bench_times_the_first_generation_again(monkeypatch):
    scored = []
    score = Population.score

    def noting(self, number, *arguments):
        scored.append((number, score(self, number, *arguments)))
        return scored[-1][1]

    monkeypatch.setattr(Population, "score", noting)
    timed = time_generation(Foraging.random(), open_backend("serial"), 20)
    assert [(number, it.work) for number, it in scored] == [(1, timed.steps)] * 2
    assert timed.colonies_ms == 1e3 * scored[-1][1].scoring_seconds
