"""The field's formats: VROOM's request and answer, and the public instances with their solutions."""

import json
import re
from itertools import pairwise
from pathlib import Path

import pytest

import antgpu
from antgpu import InputError

MIDNIGHT = 1_772_409_600
SECONDS = [[0, 600, 1200, 900], [600, 0, 700, 500], [1200, 700, 0, 400], [900, 500, 400, 0]]


def request():
    """Its best plan is plain: only vehicle 7 has the skill, and only 8 the room for the shipment."""
    hours = [MIDNIGHT + 28_800, MIDNIGHT + 50_000]
    lunch = {"id": 5, "time_windows": [[hours[0] + 300, hours[0] + 400]], "service": 900}
    return {
        "vehicles": [
            {
                "id": 7,
                "start_index": 0,
                "end_index": 0,
                "capacity": [4],
                "skills": [1],
                "time_window": hours,
                "breaks": [lunch],
            },
            {
                "id": 8,
                "start_index": 0,
                "capacity": [9],
                "speed_factor": 2,
                "costs": {"fixed": 100},
                "time_window": hours,
            },
        ],
        "jobs": [
            {"id": 1, "location_index": 1, "delivery": [2], "skills": [1], "setup": 60, "service": 120},
            {"id": 2, "location_index": 1, "pickup": [1], "skills": [1], "setup": 60, "description": "crate"},
            {"id": 3, "location_index": 2, "delivery": [10], "priority": 5},
        ],
        "shipments": [
            {
                "amount": [9],
                "pickup": {
                    "id": 1,
                    "location_index": 3,
                    "time_windows": [[0, 60], [hours[0] + 3600, hours[1]]],
                },
                "delivery": {"id": 1, "location_index": 2},
            }
        ],
        "matrices": {
            "car": {"durations": SECONDS, "distances": [[10 * it for it in row] for row in SECONDS]}
        },
    }


def answer_of(document, **options):
    return antgpu.dispatch(document, generations=3, **options).vroom_answer()


def test_an_answer_has_vrooms_form_and_its_times_add_up(cli, no_pictures):
    document = request()
    document["shipments"][0]["pickup"]["time_windows"][0] = [MIDNIGHT, MIDNIGHT + 60]
    Path("request.json").write_text(json.dumps(document))
    assert cli("dispatch", "request.json", "--generations", 3, "--out", "a").returncode == 3
    answer = json.loads(Path("a/vroom.json").read_text())
    assert answer == answer_of(document)
    assert answer["unassigned"] == [{"type": "job", "id": 3, "location_index": 2}]
    figures = {
        "cost": 1200 + 100 + 650,
        "routes": 2,
        "setup": 60,
        "service": 1020,
        "distance": 25_000,
        "delivery": [11],
    }
    assert figures.items() <= answer["summary"].items()
    first, second = (route["steps"] for route in answer["routes"])
    assert [step["type"] for step in first] == ["start", "break", "job", "job", "end"]
    assert [(step["type"], step["load"]) for step in second] == [
        ("start", [0]),
        ("pickup", [9]),
        ("delivery", [0]),
    ]
    assert 300 <= first[1]["arrival"] + first[1]["waiting_time"] - (MIDNIGHT + 28_800) <= 400
    for before, after in (*pairwise(first), *pairwise(second)):
        busy = before["waiting_time"] + before["setup"] + before["service"]
        assert after["arrival"] == before["arrival"] + busy + after["duration"] - before["duration"]


@pytest.mark.parametrize(
    ("limit", "left"), [({"max_tasks": 1}, 2), ({"max_travel_time": 1199}, 3), ({"max_distance": 11_999}, 3)]
)
def test_a_vehicles_limits_are_kept(limit, left):
    document = request()
    document["vehicles"][0] |= limit
    assert answer_of(document)["summary"]["unassigned"] == left


def test_a_vehicles_steps_are_the_initial_plan():
    document = request()
    document["vehicles"][0]["steps"] = [{"type": "start"}, {"type": "job", "id": 1}]
    assert antgpu.dispatch(document, generations=2).initial_cost == pytest.approx(1200)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (
            lambda it: it["jobs"][1].update(service_per_type={"van": 5}),
            r"jobs\[1\].service_per_type cannot be honoured",
        ),
        (lambda it: it["vehicles"][0]["breaks"][0].update(max_load=[1]), "max_load cannot"),
        (lambda it: it["vehicles"][1].update(profile="bike"), "profile"),
        (lambda it: it["vehicles"][1].pop("start_index"), "no start"),
        (lambda it: it["jobs"][0].update(id=2), "2 tasks with the id 2"),
        (lambda it: it["jobs"][0].update(location_index=4), "index 4"),
        (lambda it: it["jobs"][0].update(delivery=[1, 1]), "2 amounts"),
        (lambda it: it["jobs"][0].update(service=-1), r"jobs\[0\].service"),
        (lambda it: it.pop("matrices"), "no location"),
    ],
)
def test_what_cannot_be_honoured_is_an_error_that_names_it(change, cause):
    document = request()
    change(document)
    with pytest.raises(InputError, match=cause):
        answer_of(document)


def test_every_rich_solution_passes_the_check_and_scores_its_value(data):
    scales = {"VRPB": ("nearest", 1), "SDVRPTW": ("none", 1000)}
    paths = sorted((data / "rich").glob("*.vrp"))
    assert len(paths) == 8
    for path in paths:
        rounding, scale = scales.get(path.stem.partition("-")[0], ("tenths", 10))
        solution = path.with_suffix(".sol")
        plan = antgpu.dispatch(path, rounding=rounding, check=solution)
        stated = int(re.search(r"Cost: (\d+)", solution.read_text())[1]) / scale
        assert plan.feasible and plan.cost == pytest.approx(stated, abs=0.02), path


def test_li_and_lims_best_known_plan_is_scored_and_found(data):
    path = data / "pdptw/lr101.txt"
    checked = antgpu.dispatch(path, check=path.with_suffix(".sol"))
    assert checked.feasible and checked.cost == pytest.approx(1650.80, abs=0.005)
    assert antgpu.dispatch(path, generations=5).cost == pytest.approx(1650.80, rel=0.01)


def test_in_a_vrpb_deliveries_come_first_and_no_route_only_collects(tmp_path):
    sections = {
        "NODE_COORD": "1 0 0|2 1 0|3 2 0|4 -9 0",
        "DEMAND": "1 0|2 0|3 5|4 0",
        "BACKHAUL": "1 0|2 5|3 0|4 5",
    }
    text = "".join(f"{name}_SECTION\n{rows}\n" for name, rows in sections.items()).replace("|", "\n")
    path = tmp_path / "b.vrp"
    path.write_text(f"TYPE: VRPB\nDIMENSION: 4\nCAPACITY: 10\nEDGE_WEIGHT_TYPE: EUC_2D\n{text}")
    assert [route.stops for route in antgpu.dispatch(path, generations=3).routes] == [[3, 2, 4]]
    assert [it.rule for it in antgpu.dispatch(path, check=[[2, 3], [4]]).violations] == ["backhaul"] * 2
