"""What `report`, `bench` and piped progress tell their readers."""

import html
import json
import re
import shutil
import sys
from itertools import combinations, count
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import quick

import antgpu
from antgpu.cli import terminal
from antgpu.commands import command_of
from antgpu.diagnostics import timing, timing_report
from antgpu.functions.report_settings import shown_settings
from antgpu.plotting.phone import fit_to_phone
from antgpu.plotting.style import PHONE_WIDTH
from antgpu.runs.report import evolution_figures, figures, overview
from antgpu.runs.report.page import load_groups
from antgpu.runs.report.privacy import shareable

RELEASE = Path(__file__).parent / "fixtures/release-27099db"
SQUARE = [(-2, 2)] * 2
SPACE = "\n[space]\nx = { low = -2, high = 2 }\n"
TOKEN = "hunter2-s3cr3t"


@pytest.fixture(autouse=True)
def unrendered(monkeypatch, tmp_path):
    """Figures are built, but not turned into pixels, which would take most of the time."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda *_, **__: None)


def groups_of(*folders):
    folders = list(map(Path, folders))
    return load_groups(folders, command_of(folders[0]).report_layout())


def names_of(*folders):
    return [group.name for group in groups_of(*folders)]


def report(cli, *folders):
    done = cli("report", *folders, "--out", "page")
    assert done.returncode == 0, done.stderr
    return Path("page/report.html").read_text(), pd.read_csv("page/runs.csv")


def cells(page, heading):
    return [html.unescape(it) for it in re.findall(f'<td data-label="{heading}"[^>]*>(.*?)</td>', page)]


def edit_summary(folder, without=(), **changes):
    path = Path(folder, "summary.json")
    summary = json.loads(path.read_text()) | changes
    path.write_text(json.dumps({name: it for name, it in summary.items() if name not in without}))


def bowl(out, floor=0, **options):
    antgpu.minimize(lambda x: floor + (x - 0.7) @ (x - 0.7), SQUARE, out=out, **{"evaluations": 8} | options)
    return out


def seeds_of(folder, *changes):
    """Copies that stand for further seeds, each with its own results."""
    for seed, change in enumerate(changes):
        copy = shutil.copytree(folder, f"{folder}{seed}")
        scenario = Path(copy, "scenario.toml")
        scenario.write_text(scenario.read_text().replace("seed = 0", f"seed = {seed}"))
        edit_summary(copy, **change)
    return [f"{folder}{seed}" for seed in range(len(changes))]


def fleet_of(out, vehicles, **options):
    points = np.random.default_rng(0).integers(100, size=(9, 2))
    rows = [f"s{row},{x},{y},{min(row, 1)}" for row, (x, y) in enumerate(points)]
    Path("day.csv").write_text("\n".join(["id,x,y,demand", *rows]))
    return antgpu.dispatch("day.csv", vehicles=vehicles, generations=2, out=out, **{"capacity": 4} | options)


# Names


def test_every_pair_of_optimizers_is_named_by_its_optimizers():
    optimizers = "ga", "mixed-ga", "cmaes", "de", "nsga2"
    for name in optimizers:
        quick(algorithm=name, colonies=12, generations=1, out=name)
    for pair in combinations(optimizers, 2):
        assert names_of(*pair) == [f"optimizer {name}" for name in pair]
    quick(mutation=0.1, colonies=12, generations=1, out="wild")
    assert names_of("ga", "wild", "cmaes") == [
        "optimizer ga, mutation 0.008",
        "optimizer ga, mutation 0.1",
        "optimizer cmaes",
    ]


def test_a_name_says_what_a_group_lacks_and_the_table_says_the_rest(cli):
    assert names_of(bowl("a"), bowl("b", target=-1)) == ["target not set", "target -1.0"]
    assert names_of("a", bowl("c", x0=[1, 1])) == ["x0 not set", "x0 (1, 1)"]
    page, _ = report(cli, "a", bowl("d", algorithm="de", evaluations=9, on_error="skip", population=4))
    told = ", ".join([cells(page, "Group")[1], cells(page, "It also has")[1]])
    assert set(told.split(", ")) == {"algorithm de", "evaluations 9", "on_error skip", "population 4"}


def test_plans_are_named_by_their_rules():
    fleet_of("a", 2)
    fleet_of("b", 2, capacity=8)
    fleet_of("c", 2, max_distance=900)
    fleet_of("d", 2, speed=30)
    assert names_of("a", "b") == ["capacity 4", "capacity 8"]
    assert names_of("a", "c") == ["max_distance not set", "max_distance 900"]
    assert names_of("a", "d") == ["speed 1", "speed 30"]


def test_inputs_of_one_name_are_numbered():
    for seed in range(2):
        antgpu.solve(np.random.default_rng(seed).random((3, 2)), out=f"t{seed}")
    first, second = names_of("t0", "t1")
    assert first.endswith(" #1") and second == first.replace("#1", "#2")


# Evidence and verdicts


@pytest.mark.parametrize("has_identity", [False, True])
def test_functions_with_one_seed_stay_apart_and_a_repeat_counts_once(cli, has_identity):
    for folder, floor in {"five": 5, "fifty": 50, "again": 5}.items():
        edit_summary(bowl(folder, floor), function="", identity="")
        if has_identity:
            edit_summary(folder, function="bowl", identity=f"code{floor}")
    page, table = report(cli, "five", "fifty", "again")
    assert table["group"].tolist() == ["A", "A", "B"] and cells(page, "Runs") == ["1", "1"]
    assert list(map(float, cells(page, "Best"))) == pytest.approx(table["fun"][1:].tolist(), rel=1e-3)
    assert "did not all solve the same problem" in page and "counts once" in page


def test_one_seed_with_another_result_is_evidence():
    shutil.copytree(bowl("a"), "b")
    edit_summary("b", fun=-3.0)
    (group,) = groups_of("a", "b")
    assert len(group.evidence) == 2 and group.scores(group.measure)[0].value == -3


@pytest.mark.parametrize(("maximize", "verdict"), [(False, "8 is lower"), (True, "9 is higher")])
def test_the_verdict_names_the_winner_in_either_order(cli, maximize, verdict):
    low = seeds_of(bowl("low", maximize=maximize), *({"fun": it} for it in (1, 2, 3, 4)))
    high = seeds_of(bowl("high", maximize=maximize, evaluations=9), *({"fun": it} for it in (5, 6, 7, 8)))
    for folders in low + high, high + low:
        page, _ = report(cli, *folders)
        assert cells(page, "At the 5% level") == [f"evaluations {verdict}"]
    assert cells(page, "Best") == (["8", "4"] if maximize else ["5", "1"])


def test_a_higher_score_wins_among_trainings(cli):
    for name in "a2c", "dqn":
        shutil.copytree(RELEASE / name, name)
    scores = [{"score": it, "interval": [it, it]} for it in range(8)]
    page, _ = report(cli, *seeds_of("dqn", *scores[:4]), *seeds_of("a2c", *scores[4:]))
    assert cells(page, "At the 5% level") == ["algorithm a2c is higher", "no difference shown"]


def test_an_infeasible_result_never_wins(cli):
    right = seeds_of(bowl("right"), *({"fun": it} for it in (5, 6, 7, 8)))
    broken = {"feasible": False, "violation": 1.0, "success": False}
    wrong = seeds_of(bowl("wrong", evaluations=9), *({"fun": it, **broken} for it in (1, 2, 3, 4)))
    page, _ = report(cli, *wrong, *right)
    assert cells(page, "At the 5% level") == ["evaluations 8 is better"]
    assert cells(page, "Best") == ["infeasible", "5"]


def test_a_run_that_ended_in_an_outage_never_wins_and_its_page_says_why(cli):
    calls = count()

    def cut_off(x):
        if next(calls) >= 5:
            raise ConnectionError(TOKEN)
        return -100 + x @ x

    assert antgpu.minimize(cut_off, SQUARE, evaluations=60, on_error="skip", out="cut").stopped_by == "outage"
    page, table = report(cli, "cut", bowl("whole", target=-1))
    assert cells(page, "Best")[0] == "outage" and "ranks last" in page
    assert table[["success", "stopped_by"]].values.tolist() == [[False, "outage"], [False, "evaluations"]]
    assert "cut: there is no usable answer. The search stopped, since a point that had worked failed" in page
    assert "no success. The evaluations are used up. The target was not reached." in page
    assert_shareable("page")
    assert "and resuming tries them again.</p>" in report(cli, "cut")[0]


def test_any_other_unusable_result_ranks_last(cli):
    folders = seeds_of(bowl("a"), {"fun": 1, "usable": False, "success": False}, {"fun": 2})
    page, table = report(cli, *folders)
    assert (cells(page, "Best"), cells(page, "Worst")) == (["2"], ["unusable"])
    assert table["success"].tolist() == [False, True]


def test_a_minimum_is_not_tested_against_a_maximum(cli):
    results = [{"fun": it} for it in range(4)]
    page, _ = report(cli, *seeds_of(bowl("a"), *results), *seeds_of(bowl("b", maximize=True), *results))
    assert cells(page, "Best") == ["0", "3"] and not cells(page, "At the 5% level")


@pytest.mark.parametrize("scale", [1e-6, 1e120, -1])
def test_fronts_are_compared_by_hypervolume_with_one_reference_point(cli, scale):
    antgpu.minimize(lambda x: x, SQUARE, objectives=2, evaluations=8, maximize=scale < 0, out="run")

    def front(*points, **others):
        return {"front": {"x": [[0, 0]] * len(points), "fun": (scale * np.array(points)).tolist()}, **others}

    folders = seeds_of(
        "run", front([0, 10], [10, 9]), front([1, 5], [5, 0]), front([-9, -9], feasible=False, violation=1.0)
    )
    _, table = report(cli, *folders)
    # The box is from (0, 0) to (11, 11), and the infeasible front has no part in it.
    assert table["hypervolume"].tolist() == pytest.approx([12 / 121, 90 / 121, 0])
    assert set(table["reference_point"]) == {f"({11 * scale:g}, {11 * scale:g})"}


def test_a_plan_that_leaves_stops_unserved_is_worse_in_the_tables_the_curves_and_the_verdict(cli):
    short, whole = fleet_of("short", 1), fleet_of("whole", 2)
    assert short.cost < whole.cost and len(short.unserved) == 4
    page, table = report(cli, *seeds_of("short", *[{}] * 4), *seeds_of("whole", *[{}] * 4))
    assert cells(page, "At the 5% level") == ["vehicles 2 is better"]
    assert cells(page, "Best")[0].endswith("with 4 stops not served")
    assert table["unserved"].tolist() == [4] * 4 + [0] * 4
    (ax,) = (
        overview.Curve("best", shortfall="unserved").compare(groups_of("short", "whole"))["Convergence"].axes
    )
    assert min(min(line.get_ydata(), default=np.inf) for line in ax.lines) == pytest.approx(whole.cost)


# Sharing


def assert_shareable(folder, *private):
    for name in "report.html", "runs.csv":
        text = Path(folder, name).read_text()
        assert not [it for it in (TOKEN, str(Path.cwd()), Path.cwd().name, *private) if it in text]


def test_a_command_and_its_failures_stay_out_of_the_report(cli):
    Path("model.py").write_text("import sys\nsys.exit('denied: ' + sys.argv[1][::-1])")
    for name in "ab":
        words = [sys.executable, "model.py", f"--token={TOKEN}{name}", "{x}"]
        Path("study.toml").write_text(f"command = {json.dumps(words)}{SPACE}")
        cli("minimize", "study.toml", "--evaluations", 1, "--out", Path(name, "run").resolve())
    message = json.loads(Path("a/run/summary.json").read_text())["message"]
    assert TOKEN[::-1] in Path("a/run/evaluations.csv").read_text()
    edit_summary("a/run", warnings=[message, f"--token={TOKEN}a was refused by node7:8786"])
    _, table = report(cli, Path("a/run").resolve(), Path("b/run").resolve())
    assert_shareable("page", TOKEN[::-1], "node7", sys.executable)
    assert table["folder"].tolist() == [str(Path("a/run")), str(Path("b/run"))]
    assert table["command"].tolist() == [f"{Path(sys.executable).name} model.py … #{it}" for it in (1, 2)]


@pytest.mark.parametrize(
    ("words", "name"),
    [
        ("/opt/env/bin/python3.12 -S -X utf8 /srv/sim.py {x}", "python3.12 sim.py …"),
        (f"env KEY={TOKEN} Rscript --vanilla fit.R --data b.R", "env fit.R …"),
        ("./launch model.sh", "launch model.sh"),
        (f"python -m sim --host {TOKEN}.pl", "python …"),
        (f"./sim --host {TOKEN}.pl", "sim …"),
        (f"./sim -p{TOKEN}.sh", "sim …"),
    ],
)
def test_a_command_is_named_by_its_program_and_script(words, name):
    assert shown_settings({"command": words.split(), "space": {}}, {"identity": ""})["command"].label == name


def test_arguments_keep_their_numbers_and_lose_their_text(cli):
    Path("model.py").write_text("def cost(key, floor, x, data):\n    return floor + x * x")
    for floor in 1, 2:
        study = f'function = "model.py:cost"\nargs = ["{TOKEN}", {floor}]{SPACE}'
        Path("study.toml").write_text(f"{study}data = {{ choices = ['{Path.cwd()}/a.csv', 'b.csv'] }}")
        cli("minimize", "study.toml", "--evaluations", 4, "--out", floor)
    _, table = report(cli, 1, 2)
    assert_shareable("page")
    assert table["group_name"].tolist() == ["args […, 1]", "args […, 2]"]


@pytest.mark.parametrize("name", ["graph", "points", "tune", "a2c", "plan", "bowl"])
def test_every_kind_of_page_shows_its_warnings_and_no_paths(cli, name):
    makers = {"plan": lambda out: fleet_of(out, 2), "bowl": bowl}
    makers.get(name, lambda out: shutil.copytree(RELEASE / name, out))("run")
    edit_summary("run", warnings=[f"{Path.cwd()}/in.csv: <odd> rows, from tcp://10.1.2.3:8786"])
    if name == "a2c":
        scenario = Path("run/scenario.toml")
        scenario.write_text(f'{scenario.read_text()}[env_kwargs]\nkey = "{TOKEN}"')
    page, _ = report(cli, Path("run").resolve())
    assert "Warning: …/in.csv: &lt;odd&gt; rows, from …" in page
    assert_shareable("page", "10.1.2.3")


@pytest.mark.parametrize(
    ("text", "shared"),
    [
        ("/srv/Jane Doe/secret plans/a.csv, line 3: in km/h", "…/a.csv, line 3: in km/h"),
        (r"C:\Users\jane\a.csv and \\server\share\b.csv", "…/a.csv and …/b.csv"),
        ("['/data/x/a.csv', '~/x/b.csv', '../../x/c.csv']", "['…/a.csv', '…/b.csv', '…/c.csv']"),
        ("in /home/jane, at https://me:key@host/x?t=1.", "in ~, at …."),
        (r"runs/first, 1/2/2025, a / b, </b>, \x1b\n, 8:30", None),
    ],
)
def test_paths_and_addresses_are_taken_out_of_any_text(text, shared):
    assert shareable(text) == (shared or text)


# Resuming


def test_resume_renews_the_report_even_after_a_crash(cli):
    def crash(_):
        raise RuntimeError

    quick(generations=1, out="a")
    cli("report", "a")
    with pytest.raises(RuntimeError):
        antgpu.resume("a", generations=3, callback=crash)
    assert "has not finished" in Path("a/report.html").read_text() and not Path("a/runs.csv").exists()
    assert cli("resume", "a").returncode == 0
    assert "3 generations took" in Path("a/report.html").read_text()
    assert pd.read_csv("a/runs.csv")["generations_run"].tolist() == [3]
    assert not list(Path("a").glob("*before*"))


def test_resume_keeps_a_comparison_and_an_edited_table(cli):
    fleet_of("a", 2)
    fleet_of("b", 1)
    cli("report", "a", "b", "--out", "a")
    cli("report", "b")
    edited = Path("b/runs.csv").read_text() + "my note\n"
    Path("b/runs.csv").write_text(edited)
    for folder in "ab":
        antgpu.resume(folder, generations=3)
        assert pd.read_csv(f"{folder}/runs.csv")["generations_run"].tolist() == [3]
    assert "2 runs in 2 groups" in Path("a/report-before-resume.html").read_text()
    assert Path("b/runs-before-resume.csv").read_text() == edited


@pytest.mark.parametrize("name", ["report.html", "runs.csv"])
def test_a_users_own_file_is_left_alone(cli, name):
    fleet_of("a", 2)
    Path("a", name).write_text("mine")
    before = set(Path("a").iterdir())
    assert "never overwritten" in cli("report", "a").stderr
    antgpu.resume("a", generations=3)
    assert Path("a", name).read_text() == "mine" and set(Path("a").iterdir()) == before


# Phones


def test_stored_pictures_are_drawn_again_for_a_phone(cli):
    quick(generations=1, out="evolved")
    fleet_of("plan", 2)
    antgpu.solve(np.random.default_rng(0).random((3, 2)), out="tour")
    antgpu.minimize(lambda x: x, SQUARE, objectives=2, evaluations=8, out="front")
    for folder in "evolved", "plan", "tour", "front":
        page, _ = report(cli, folder)
        assert page.count("<img") == page.count("<source") > 1
    Path("tour/places.npz").unlink()
    assert report(cli, "tour")[0].count('class="pan"') == 1


def test_a_figure_for_a_phone_keeps_all_its_text_inside():
    quick(out="a")
    figure = evolution_figures.convergence(groups_of("a")[0].runs[0])
    labels = [text.get_text() for text in figure.axes[0].get_legend().get_texts()]
    fit_to_phone(figure)
    figure.draw_without_rendering()
    box = figure.get_tightbbox()
    assert 0 <= box.x0 < box.x1 <= PHONE_WIDTH
    assert [text.get_text() for text in figure.legends[0].get_texts()] == labels


@pytest.mark.parametrize(
    ("name", "is_on_the_axis"),
    [
        ("max_distance 250000{}", True),
        ("env ALE/MONTEZUMA_NOFRAMESKIP_{}", True),
        ("space " + "x{} (0 to 900), " * 20, False),
    ],
    ids=["digits", "capitals", "many lines"],
)
def test_the_names_of_five_groups_keep_apart_and_leave_room_for_the_plot(name, is_on_the_axis):
    (group,) = groups_of(bowl("a"))
    groups = [group._replace(letter=it, name=name.replace("{}", str(at))) for at, it in enumerate("ABCDE")]
    wide, narrow = figures.violins(groups, group.measure)
    fit_to_phone(on_phone := narrow())
    for figure in wide, on_phone, overview.Curve("best").compare(groups)["Convergence"]:
        figure.draw_without_rendering()
        (ax,) = figure.axes
        boxes = [it.get_window_extent() for it in [*ax.get_xticklabels(), *figure.legends]]
        assert not any(first.overlaps(second) for first, second in combinations(boxes, 2))
        assert all(it.get_window_extent().width <= figure.bbox.width for it in figure.legends)
        assert ax.bbox.height / figure.dpi > 2
    assert bool(wide.legends) != is_on_the_axis


# Bench and progress


def timings_of(serial, cpu):
    laps = {
        name: [timing.TimedRun(ms, ms, ms, 1, "") for ms in own]
        for name, own in {"serial": serial, "cpu": cpu}.items()
    }
    rows = [timing._timing(name, 500, own, laps["serial"]) for name, own in laps.items()]
    return timing.Timings(len(serial), rows, [], dict.fromkeys(laps, ""), dict.fromkeys(laps, 0))


def test_the_speed_up_follows_from_the_table_and_a_wide_spread_is_named():
    timings = timings_of([8, 10, 12], [6.92, 4, 3])
    serial, cpu = (
        dict(zip(timing_report.HEADERS, row, strict=True)) for row in timing_report.table_rows(timings)
    )
    assert (serial["generation ms"], cpu["generation ms"], cpu["x serial"]) == (
        "10.00 ±20%",
        "4.000 ±49%",
        "2.50",
    )
    (warning,) = timing_report.warnings(timings)
    assert "±49%, on cpu at 500" in warning and "from 1.16 to 4.00" in warning
    assert warning in timing_report.markdown(timings)
    assert not timing_report.warnings(timings_of([10, 10.1, 10.2], [5, 5.1, 5.2]))


def test_piped_progress_has_lines_only_for_a_stage_that_lasts(monkeypatch, capsys):
    clock = count(step=0.6 * terminal.LOG_SECONDS)
    monkeypatch.setattr(terminal, "monotonic", lambda: next(clock))
    with terminal.Display() as display:
        for fraction in 0, 0.25, 0.5, 0.75, 1, 1:
            display.advance("Evolving", fraction)
        for fraction in 0, 1, 0, 1:
            display.advance("Drawing", fraction)
    assert capsys.readouterr().err.splitlines() == ["Evolving 50%", "Evolving 100%"]
