"""Sheets that firms bring to `dispatch`, each with its right answer. The files are in `cases/dispatch/`."""

import json
import re
import shutil
from pathlib import Path

import pytest

CASES = Path(__file__).parent / "cases" / "dispatch"
PLANNED, BAD_INPUT, NO_USABLE_ANSWER = 0, 2, 3
HOUR = 60
FLEET = "--fleet", "fleet.csv"
GREAT_CIRCLES = "--detour", 1


@pytest.fixture
def dispatch(cli, tmp_path, no_pictures):
    """Runs the command beside a case's files, so that no message can owe a word to the folder's name."""

    def run(case, *arguments, speed=40, search=True):
        shutil.copytree(CASES / case, tmp_path, dirs_exist_ok=True)
        speeds = ("--speed", speed) if speed else ()
        generations = ("--generations", 3) if search else ()
        return cli("dispatch", *arguments, *speeds, *generations, "--json")

    return run


def plan_of(result, status=PLANNED):
    assert result.returncode == status, result.stderr
    plan = json.loads(result.stdout)
    assert plan["feasible"] is (status == PLANNED)
    return plan


def error_of(result):
    assert result.returncode == BAD_INPUT, result.stderr
    return " ".join(result.stderr.split())


def stops_by_route(plan):
    return sorted(sorted(map(str, route["stops"])) for route in plan["routes"])


def served(plan):
    return sorted(stop for stops in stops_by_route(plan) for stop in stops)


def about(figure):
    """Of a figure that is known to four decimals."""
    return pytest.approx(figure, abs=1e-4)


def rewrite(case, name, old, new):
    """A case's file with one change, in the folder where the command runs."""
    text = (CASES / case / name).read_text()
    assert old in text
    Path("changed.csv").write_text(text.replace(old, new))
    return "changed.csv"


@pytest.mark.parametrize(
    ("column", "length"),
    [("On site (min)", 300), ("Job length (h)", 5), ("Est. hours", 5), ("Labour (h)", 5)],
)
def test_job_time_of_five_hours_twice_needs_two_technicians(dispatch, column, length):
    text = (CASES / "job-time" / "stops.csv").read_text()
    Path("jobs.csv").write_text(text.replace("On site (min)", column).replace(",300", f",{length}"))
    plan = plan_of(dispatch("job-time", "jobs.csv", *FLEET))
    assert stops_by_route(plan) == [["A"], ["B"]]
    assert all(5 * HOUR < route["finish"] - route["departure"] < 6 * HOUR for route in plan["routes"])


def test_package_weight_is_a_load(dispatch):
    plan = plan_of(dispatch("package-weight", "deliveries.csv", "--capacity", 12, *GREAT_CIRCLES))
    assert len(plan["routes"]) == 2
    assert plan["length"] == about(34.2818)


def test_payload_on_quantity_is_an_error_that_names_both_columns(dispatch):
    error = error_of(dispatch("payload-on-quantity", "stops.csv", *FLEET))
    assert "payload (kg)" in error
    assert "qty" in error or "unit weight (kg)" in error


def test_orders_fleet_keeps_availability_and_hours_and_names_stops_by_order(dispatch):
    plan = plan_of(dispatch("orders-fleet", "orders.csv", "--fleet", "vehicles.csv", *GREAT_CIRCLES))
    assert plan["cost"] == about(184.8717)
    assert sorted(route["vehicle"] for route in plan["routes"]) == [1, 2]
    assert served(plan) == [f"O-{order}" for order in range(1, 7)]
    assert all(route["finish"] - route["departure"] <= 6 * HOUR + 1e-6 for route in plan["routes"])


def test_fleet_note_is_no_van(dispatch):
    result = dispatch("fleet-note", "stops.csv", *FLEET)
    if result.returncode == BAD_INPUT:
        assert re.search(r"NB V2|\b(row|line) 4\b", error_of(result))
    else:
        assert sorted(stop["id"] for stop in plan_of(result, NO_USABLE_ANSWER)["unserved"]) == ["A", "B"]


def test_one_workbook_gives_its_other_sheet_as_the_fleet(dispatch):
    plan = plan_of(dispatch("one-workbook", "day.xlsx", "--fleet", "day.xlsx"))
    assert stops_by_route(plan) == [["A"], ["B"]]
    assert all(route["name"].startswith("Van") for route in plan["routes"])


def test_depot_not_first_is_found_by_its_name(dispatch):
    plan = plan_of(dispatch("depot-not-first", "stops.csv"))
    assert {route["depot"] for route in plan["routes"]} == {"Depot"}
    assert served(plan) == ["A", "B"]


def test_no_depot_row_starts_from_the_fleets_position(dispatch):
    plan = plan_of(dispatch("no-depot-row", "deliveries.csv", "--fleet", "vehicles.csv", *GREAT_CIRCLES))
    assert len(served(plan)) == 5
    assert plan["length"] == about(46.3969)


def test_no_depot_row_and_no_other_sign_of_one_is_an_error(dispatch):
    assert "depot" in error_of(dispatch("no-depot-row", "deliveries.csv", "--capacity", 200))


@pytest.mark.parametrize("status", ["done", "cancelled"])
def test_done_or_cancelled_stop_is_left_out_and_listed(dispatch, status):
    plan = plan_of(dispatch("done", rewrite("done", "stops.csv", "done", status)))
    assert served(plan) == ["B"]
    [left_out] = plan["left_out"]
    assert left_out["id"] == "A"
    assert left_out["reason"]


@pytest.mark.parametrize("window", ["0900,1100", "9,11"])
def test_hhmm_and_bare_hours_are_times_of_day(dispatch, window):
    clean = plan_of(dispatch("hhmm", rewrite("hhmm", "stops.csv", "0900,1100", "9:00,11:00"), *FLEET))
    result = dispatch("hhmm", rewrite("hhmm", "stops.csv", "0900,1100", window), *FLEET)
    if window == "9,11" and result.returncode == BAD_INPUT:
        assert re.search("opens|closes", error_of(result))
        return
    [route] = plan_of(result)["routes"]
    assert 8 * HOUR < route["departure"] < route["finish"] < 12 * HOUR
    assert [route] == clean["routes"]


def test_afternoon_at_night_is_an_error_that_names_the_cell(dispatch):
    assert "1:00-3:00" in error_of(dispatch("afternoon-at-night", "stops.csv"))


def test_overnight_windows_go_past_midnight(dispatch):
    plan = plan_of(dispatch("overnight", "stops.csv"))
    assert plan["length"] == about(96.5685)


def test_epoch_times_are_seconds(dispatch):
    plan = plan_of(dispatch("epoch-times", "stops.csv", *GREAT_CIRCLES))
    assert len(plan["routes"]) == 2
    assert plan["length"] == about(66.1046)


@pytest.mark.parametrize("deadline", ["EOD", "any"])
def test_eod_deadline_is_none(dispatch, deadline):
    packages = rewrite("eod-deadline", "packages.csv", "EOD", deadline)
    plan = plan_of(dispatch("eod-deadline", packages, "--capacity", 60, *GREAT_CIRCLES, speed=30))
    assert len(served(plan)) == 4
    assert plan["length"] == about(33.7798)


@pytest.mark.parametrize(("window", "routes"), [("9-12", 2), ("before 10:00", 2), ("any", 1)])
def test_eod_deadline_spellings_of_a_window_are_kept(dispatch, window, routes):
    """One van can only take B first, and then reaches A in the afternoon."""
    Path("stops.csv").write_text(
        "name,lat,lon,window,service\n"
        "Depot,52.3,4.5,9:30-17:00,\n"
        f"A,52.35,4.43,{window},\n"
        "B,52.33,4.58,9:30-10:00,180\n"
    )
    assert len(plan_of(dispatch("eod-deadline", "stops.csv"))["routes"]) == routes


def test_same_address_is_one_place_of_the_matrix(dispatch):
    arguments = "packages.csv", "--matrix", "miles.csv", "--capacity", 6
    plan = plan_of(dispatch("same-address", *arguments, speed=None))
    assert len(served(plan)) == 4
    assert plan["length"] == about(23.0)


def test_miles_vs_km_are_converted(dispatch):
    plan = plan_of(dispatch("miles-vs-km", "stops.csv", *FLEET, "--matrix", "pairs.csv", speed=None))
    assert stops_by_route(plan) == [["A"], ["B"]]


def test_metres_cost_per_km_is_converted(dispatch):
    plan = plan_of(dispatch("metres-cost-per-km", "stops.csv", *FLEET, "--matrix", "pairs.csv", speed=None))
    assert plan["cost"] == about(54.5)


def test_null_island_is_an_error_that_names_the_row(dispatch):
    assert re.search(r"\bC\b|\b(row|line) 4\b", error_of(dispatch("null-island", "stops.csv")))


def test_stairs_are_no_road(dispatch, data):
    plan = plan_of(dispatch("stairs", "stops.csv", "--streets", data / "graphs/piedmont.graphml"))
    metres = plan["length"] * (1000 if plan["unit"] == "km" else 1)
    assert metres == pytest.approx(2256, abs=1)


def test_no_slack_gets_the_detour_and_time_in_hand(dispatch):
    speed, great_circles, first_leg, detour = 25, 3.353199, 1.490266, 1.4
    plan = plan_of(dispatch("no-slack", "stops.csv", speed=speed))
    assert plan["length"] == about(great_circles * detour)
    [route] = plan["routes"]
    assert route["stops"] == ["A", "B"]
    arrival = route["departure"] + first_leg * detour / speed * HOUR
    assert 8 * HOUR <= arrival <= 10 * HOUR - 5


def test_todays_plan_is_scored(dispatch):
    plan = plan_of(dispatch("todays-plan", "stops.csv", "--check", "today.csv", *GREAT_CIRCLES, search=False))
    assert plan["cost"] == plan["length"] == pytest.approx(27.39, abs=0.005)
    assert plan["violations"] == []


def test_todays_plan_is_set_beside_the_best(dispatch):
    plan = plan_of(dispatch("todays-plan", "stops.csv", "--initial", "today.csv", *GREAT_CIRCLES))
    assert plan["initial_cost"] == pytest.approx(27.39, abs=0.005)
    assert plan["cost"] == pytest.approx(24.13, abs=0.005)


def test_chilled_goods_go_on_the_fridge_van(dispatch):
    plan = plan_of(dispatch("chilled", "stops.csv", *FLEET))
    assert [route["name"] for route in plan["routes"] if "A" in route["stops"]] == ["Fridge"]


def test_empties_need_two_vans(dispatch):
    assert stops_by_route(plan_of(dispatch("empties", "stops.csv", *FLEET))) == [["A"], ["B"]]


@pytest.mark.parametrize(
    ("cells", "vip"), [("yes\nB,52.33,4.58,400,no", "A"), ("no\nB,52.33,4.58,400,yes", "B")]
)
def test_vip_is_served(dispatch, cells, vip):
    stops = rewrite("vip", "stops.csv", "yes\nB,52.33,4.58,400,no", cells)
    assert served(plan_of(dispatch("vip", stops, *FLEET), NO_USABLE_ANSWER)) == [vip]


@pytest.mark.parametrize(
    ("case", "arguments", "pairs"),
    [
        ("courier-pairs", ("--capacity", 10), [("P1", "D1"), ("P2", "D2")]),
        ("courier-destination", (), [("J1 pickup", "J1 dropoff"), ("J2 pickup", "J2 dropoff")]),
    ],
)
def test_courier_has_each_pair_on_one_van_in_order(dispatch, case, arguments, pairs):
    routes = [route["stops"] for route in plan_of(dispatch(case, "stops.csv", *arguments))["routes"]]
    for pair in pairs:
        assert pair in [tuple(stop for stop in stops if stop in pair) for stops in routes]


@pytest.mark.parametrize("file", ["cell.csv", "cols.csv"])
def test_two_windows_serve_both(dispatch, file):
    assert plan_of(dispatch("two-windows", file))["length"] == about(102.4264)


def test_use_all_vehicles_is_balanced(dispatch):
    plan = plan_of(dispatch("use-all-vehicles", "stops.csv", "--vehicles", 3, "--balance", speed=None))
    assert stops_by_route(plan) == [["a", "b", "c"], ["d", "e", "f"], ["g", "h"]]


@pytest.mark.parametrize(
    ("file", "length"), [("lx1.txt", 163.1708), ("p00.txt", 169.8440), ("request.json", 62.3529)]
)
def test_exchange_formats_are_planned(dispatch, file, length):
    assert plan_of(dispatch("exchange-formats", file, *GREAT_CIRCLES))["length"] == about(length)
