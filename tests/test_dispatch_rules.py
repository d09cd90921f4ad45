"""The further rules, from the columns that state them to the files that show them."""

import json
import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from test_dispatch_input import read  # noqa: F401
from test_dispatch_reading import sheet

import antgpu
from antgpu import InputError
from antgpu.routing.dispatch.vehicles import Break
from antgpu.runs.scenario import BUNDLED

# ruff: noqa: F811
pytestmark = pytest.mark.filterwarnings("ignore::antgpu.InputWarning")
WHOLESALER = BUNDLED / "wholesaler/wholesaler.toml"
HOUR = 60


def on_a_line(*rows, hours="8:00-18:00"):
    """Each row is a stop's km from the depot, and its columns. A kilometre takes a minute."""
    stops = [
        {"id": name, "x": x, "y": 0, **columns} for name, (x, columns) in zip("ABCDEFG", rows, strict=False)
    ]
    return [{"id": "Depot", "x": 0, "y": 0, "window": hours}, *stops]


def plan(stops, fleet=None, **options):
    search = {} if "check" in options else {"generations": 4}
    return antgpu.dispatch(stops, fleet=fleet, speed=60, **search, **options)


def trips(found):
    return {route.name: route.trips for route in found.routes}


# Reading


@pytest.mark.parametrize(
    ("header", "first", "second"),
    [
        ("kg,pickup (kg)", "5,", ",7"),
        ("weight (kg),Empties (t)", "5,0", "0,0.007"),
        ("delivery,pickup", "5,", ",7"),
        ("kg,type", "5,delivery", "7,Collection"),
        ("kg,is_pickup", "5,0", "7,1"),
        ("kg,pickup", "5,no", "7,yes"),
    ],
)
def test_the_ways_to_write_a_pickup(read, header, first, second):
    orders = read(sheet(header, first, second))
    assert (orders.demands.tolist(), orders.pickups.round(9).tolist()) == ([[0], [5], [0]], [[0], [0], [7]])


@pytest.mark.parametrize(
    ("header", "first", "second", "cause"),
    [
        ("kg,m3,pickup", "5,1,2", "5,1,", "which load"),
        ("kg,empties", "5,2", "5,", "may be a count"),
        ("kg,type", "5,exchange", "5,delivery", "'exchange' may be"),
        ("kg,type,shipment", "5,pickup,S1", "5,delivery,S2", "one pickup and one delivery"),
        ("kg,type,shipment", "5,pickup,S1", "6,delivery,S1", "loads differ"),
        ("kg,type,colour", "5,pickup,red", "5,delivery,red", "may join pickups"),
        ("optional", "yes", "no", "needs a prize"),
        ("skills", "crane", "", "no fleet lists any"),
        ("window", '"9:00-10:00, 15:00-14:00"', "", "closes before it opens"),
    ],
)
def test_a_rule_that_is_unclear_is_an_error(read, header, first, second, cause):
    with pytest.raises(InputError, match=cause):
        read(sheet(header, first, second), speed=30)


@pytest.mark.parametrize(
    ("header", "cell"),
    [
        ("window", '"14:00-17:00, 8:00-12:00"'),
        ("window", "8-12 and 14-17"),
        ("window", "08:00-12:00 / 14:00-17:00"),
        ("window", "8am-noon; 2pm-4pm; 3pm-5pm"),
        ("window 1,window 2", "8:00-12:00,14:00-17:00"),
        ("opens,closes,opens 2,closes 2", "8:00,12:00,14:00,17:00"),
        ("window,deadline", '"8:00-12:00, 14:00-18:00, 19:00-20:00",17:00'),
    ],
)
def test_the_ways_to_write_several_windows(read, header, cell):
    orders = read(sheet(header, cell, "," * header.count(",")), speed=30)
    assert orders.windows_of(1) == [(8 * HOUR, 12 * HOUR), (14 * HOUR, 17 * HOUR)]
    assert orders.windows_of(2) == [(0, math.inf)]


@pytest.mark.parametrize(
    ("header", "first", "second"),
    [
        ("priority", 10, 2),
        ("rank", 1, 2),
        ("priority rank", 3, ""),
        ("Urgent", "yes", "no"),
        ("priority", "High", "normal"),
        ("priority", "", "low"),
        ("priority", "P1", "P2"),
        ("priority", "A", "B"),
    ],
)
def test_which_way_a_priority_is_read(read, header, first, second):
    orders = read(sheet(header, first, second))
    assert orders.priorities[1] > orders.priorities[2]


@pytest.mark.parametrize(
    ("stops", "fleet"),
    [
        (
            sheet("required skills", '"Crane, tail-lift"', "crane"),
            "name,skills\nV,crane|Tail lift\nW,crane\n",
        ),
        (sheet("needs tail lift", "yes", "no"), "name,has tail lift\nV,yes\nW,no\n"),
        (sheet("chilled", "yes", ""), "name,equipment\nV,chilled\nW,\n"),
        (sheet("vehicle", "v", ""), "name\nV\nW\n"),
        (sheet("driver", "Ann", '"Ann, Bo"'), "name,driver\nV,Ann\nW,Bo\n"),
    ],
)
def test_the_ways_to_say_who_may_serve_a_stop(read, stops, fleet):
    orders = read(stops, fleet=fleet)
    may = [[set(orders.skills[stop]) <= set(it.skills) for it in orders.fleet] for stop in (1, 2)]
    assert may == [[True, False], [True, True]]


@pytest.mark.parametrize(
    ("columns", "cells", "rules"),
    [
        ("break,break window", "30,12:00-14:00", {"breaks": (Break(30, 720, 810),)}),
        ("lunch", "12:00-12:45", {"breaks": (Break(45, 720, 720),)}),
        ("break (min),break start,break end", "20,11:00,13:00", {"breaks": (Break(20, 660, 760),)}),
        ("shift,lunch", "14:00-20:00,12:00-12:30", {"breaks": ()}),
        ("shift,lunch", "22:00-6:00,02:00-02:30", {"breaks": (Break(30, 1560, 1560),)}),
        ("break,break after", "45 min,4.5", {"rest": 45, "most_work": 270}),
        (
            "max trips,reload time,max drops",
            "3,0:20,12",
            {"most_trips": 3, "reload_time": 20, "most_stops": 12},
        ),
        ("hourly rate", "£30", {"duration_cost": 0.5}),
        ("break", "30", "needs a break window"),
        ("break,break window", "12:00,11:00-14:00", "how long it takes"),
        ("break,break window", "45,12:00-12:30", "does not fit"),
        ("break window", "12:00-14:00", "with its length"),
        ("trips", "0", "1 or more"),
    ],
)
def test_a_fleets_columns(read, columns, cells, rules):
    options = {"fleet": f"name,{columns}\nVan,{cells}\n", "speed": 30}
    if isinstance(rules, str):
        with pytest.raises(InputError, match=rules):
            read(sheet("note", "", ""), **options)
    else:
        (van,) = read(sheet("note", "", ""), **options).fleet
        assert {name: getattr(van, name) for name in rules} == rules


def test_each_end_of_a_couriers_row_has_its_own_columns(read):
    text = (
        "Job,Pickup lat,Pickup lon,Pickup address,Pickup window,Drop lat,Drop lon,Drop address,due,kg\n"
        "J1,50.1,8,Mill,9:00-10:00,50.2,8,Inn,12:00,5\n"
    )
    orders = read(text, fleet="name,start lat,start lon,kg\nBike,50,8,9\n", speed=20)
    assert orders.places.ids == ["J1 pickup", "J1 dropoff", "Depot"] and orders.shipments == [(0, 1)]
    assert [orders.windows_of(it) for it in (0, 1)] == [[(540, 600)], [(0, 720)]]
    assert [row[orders.places.columns.index("address")] for row in orders.places.rows] == ["Mill", "Inn", ""]
    assert orders.pickups.tolist() == [[5], [-5], [0]]
    with pytest.raises(InputError, match="either end"):
        read(text.replace("Pickup window", "window"), speed=20)
    with pytest.raises(InputError, match="depot"):
        read(text, speed=20)


# Plans


def test_a_second_trip_waits_for_its_goods_and_its_reloading():
    stops = on_a_line((10, {"kg": 6}), (20, {"kg": 6, "release": "11:00"}))
    found = plan(stops, capacity=10, vehicles=1, trips=2, reload_time=15, max_duration="12:00")
    table = pd.DataFrame(found.schedule)
    assert found.cost == 60 and table.action.tolist() == ["start", "delivery", "reload", "delivery", "end"]
    loaded = table.index[table.id == "B"][0] - 1
    assert table.departure[loaded] == ("11:15" if loaded else "11:00")
    assert table.weight_on_board.tolist() == [6, 0, 6, 0, 0] and table.trip.tolist() == [1, 1, 2, 2, 2]


def test_a_break_may_fall_in_a_long_leg_and_rests_repeat():
    far = on_a_line((300, {"due": "13:30"}), hours="8:00-23:00")
    assert plan(far, [{"lunch": "10:00-10:30"}]).routes[0].breaks == [[600, 630]]
    assert plan(far, [{"break": 30, "break after": "4:00"}]).routes[0].breaks == [[720, 750], [990, 1020]]
    assert plan(far, [{"lunch": "10:00-11:00"}]).unserved == [("A", "it leaves no time for a driver's break")]
    assert plan(on_a_line((10, {})), [{"lunch": "10:00-10:30"}]).routes[0].breaks == []


def test_one_stop_of_a_higher_priority_comes_before_any_number_of_others():
    stops = on_a_line((50, {"kg": 9, "priority": 2}), *[(1, {"kg": 2, "priority": 1})] * 5)
    found = plan(stops, capacity=10, vehicles=1)
    assert trips(found) == {"Vehicle 1": [["A"]]} and "higher priority" in found.unserved[0].reason


def test_many_ranks_are_served_in_their_order():
    stops = [{"id": rank, "x": rank, "y": 0, "kg": min(rank, 1), "rank": 90 - rank} for rank in range(81)]
    found = antgpu.dispatch(stops, capacity=5, vehicles=1, generations=8)
    assert sorted(found.routes[0].stops) == [76, 77, 78, 79, 80]


def test_an_optional_stop_costs_its_prize_and_leaves_the_plan_feasible(cli, no_pictures):
    pd.DataFrame(on_a_line((10, {"prize": 25}), (-10, {"prize": 15}))).to_csv("stops.csv", index=False)
    result = cli("dispatch", "stops.csv", "--speed", 60, "--generations", 3, "--json")
    summary = json.loads(result.stdout)
    assert (result.returncode, summary["feasible"], summary["cost"]) == (0, True, 35)
    assert [stop["id"] for stop in summary["unserved"]] == ["B"]


def test_each_stop_that_is_left_gets_its_own_reason():
    stops = on_a_line(
        (5, {"skills": "crane"}),
        (5, {"vehicle": "Spare"}),
        (5, {"release": "17:58"}),
        (5, {"pickup": 30}),
        (5, {"demand": 15, "skills": "fridge"}),
    )
    fleet = [
        {"name": "Van", "capacity": 20},
        {"name": "Cooler", "capacity": 10, "skills": "fridge"},
        {"name": "Spare", "capacity": 99, "available": "no"},
    ]
    assert dict(plan(stops, fleet).unserved) == {
        "A": "no available vehicle has the skills: crane",
        "B": "no available vehicle is Spare",
        "C": "its goods are released too late to reach it in time",
        "D": "heavier than any vehicle can carry",
        "E": "heavier than any vehicle can carry, of the vehicles that may serve it",
    }


def test_a_checked_plan_is_told_each_rule_that_it_breaks():
    stops = on_a_line(
        (5, {"kg": 4, "type": "pickup", "shipment": 1}),
        (6, {"kg": 4, "type": "delivery", "shipment": 1}),
        (7, {"kg": 3, "pickup (kg)": 9, "skills": "crane"}),
        (8, {"service": 300, "window": "9:00-9:30"}),
    )
    fleet = [{"name": "Van", "kg": 8, "skills": "ramp", "max stops": 3, "lunch": "12:00-12:30"}]
    table = pd.DataFrame({"vehicle": "Van", "trip": [2, 1, 1, 1], "id": list("DBAC")})
    found = plan(stops, fleet, check=table)
    assert trips(found) == {"Van": [["B", "A", "C"], ["D"]]}
    assert {it.rule for it in found.violations} == {
        "skills",
        "shipment",
        "capacity",
        "trips",
        "stops",
        "break",
    }


def test_the_sample_shows_its_rules_and_reads_back_whole(cli):
    summary = json.loads(cli("dispatch", "wholesaler", "--generations", 4, "--out", "a", "--json").stdout)
    page = Path("a/routes.html").read_text()
    assert all(
        word in page for word in ("Reload", "Break 1", "Collect", "08:00\u201311:00, 14:00\u201316:00")
    )
    for given in "a", "a/plan.sol":
        checked = antgpu.dispatch(WHOLESALER, check=given)
        assert checked.feasible and checked.cost == pytest.approx(summary["cost"])
        assert [route.trips for route in checked.routes] == [route["trips"] for route in summary["routes"]]
    assert antgpu.resume("a", generations=6).cost <= summary["cost"]
    assert cli("report", "a").returncode == 0


def test_a_large_day_is_cut_into_parts_that_keep_shipments_whole():
    rng = np.random.default_rng(0)
    stops = pd.DataFrame({"x": rng.random(901), "y": rng.random(901), "demand": [0] + [3] * 900})
    stops["type"] = ["depot", *["pickup", "delivery"] * 450]
    stops["shipment"] = ["", *np.repeat(range(450), 2)]
    found = antgpu.dispatch(stops, capacity=9, vehicles=30, max_stops=20, generations=3)
    assert found.history["searches"][-1] > 1 and len(found.unserved) == 300


def test_a_balanced_day_is_level_and_then_cheap():
    stops = on_a_line(*[(10, {"service": 30})] * 6)
    assert sorted(len(route.stops) for route in plan(stops, vehicles=4, balance=True).routes) == [2, 2, 2]


# Planning again

VANS = [{"name": "East", "kg": 10}, {"name": "West", "kg": 10}]


def morning():
    job = {"kg": 3, "service": 30}
    windows = [{"window": it} for it in ("8:00-8:15", "9:00-9:30", "11:00-16:00")]
    return on_a_line(
        *(
            (side * x, job | window)
            for side in (1, -1)
            for x, window in zip((10, 20, 30), windows, strict=True)
        )
    )


@pytest.fixture
def first_plan(tmp_path, no_pictures):
    stops = morning()
    plan(
        stops,
        VANS,
        check=pd.DataFrame({"vehicle": ["East"] * 3 + ["West"] * 3, "id": list("ABCDEF")}),
        out=tmp_path / "a",
    )
    return tmp_path / "a"


def test_what_is_done_stays_and_goods_stay_on_their_van(first_plan, tmp_path):
    stops = morning()
    stops[3]["x"], stops[6]["x"] = -30, 30  # each would now be nearer to the other van
    again = plan(stops, VANS, initial=first_plan, now="8:30", out=tmp_path / "b")
    assert trips(again) == {"East": [list("ABC")], "West": [list("DEF")]} and again.length == 200
    assert again.history["best"][-1] == pytest.approx(again.cost)
    before, after = (
        pd.read_csv(folder / "routes.csv").set_index("id") for folder in (first_plan, tmp_path / "b")
    )
    assert after.departure["A"] == before.departure["A"] and after.done[["A", "B"]].tolist() == ["yes", "no"]
    assert antgpu.resume(tmp_path / "b", generations=6).routes == again.routes
    assert trips(plan(stops, VANS, initial=tmp_path / "b", now="12:00")) == trips(again)


def test_a_new_order_needs_a_reload_and_a_new_pickup_only_room(first_plan):
    stops = [*morning(), {"id": "N", "x": 5, "y": 0, "kg": 2}, {"id": "P", "x": 25, "y": 0, "pickup": 8}]
    again = plan(stops, VANS, initial=first_plan, now="9:45")
    assert trips(again)["East"] == [list("ABCP")]
    assert again.unserved == [("N", "its goods are at the depot, and no vehicle has a trip left")]
    again = plan(stops, VANS, trips=2, initial=first_plan, now="9:45")
    assert again.feasible and [["N"]] in [route.trips[1:] for route in again.routes]


def test_a_van_that_breaks_down_keeps_its_goods(first_plan):
    fleet = [VANS[0] | {"available": "no"}, VANS[1]]
    again = plan(morning(), fleet, initial=first_plan, now="8:45")
    assert trips(again) == {"East": [["A"]], "West": [list("DEF")]} and again.length == 70
    assert dict(again.unserved) == dict.fromkeys("BC", "its goods are on East, which is off the road")


@pytest.mark.parametrize("breakdown", ["8:05", "8:45"])
def test_stranded_goods_stay_on_their_van_until_it_is_mended(first_plan, tmp_path, breakdown):
    broken = [VANS[0] | {"available": "no"}, VANS[1]]
    first = plan(morning(), broken, trips=2, initial=first_plan, now=breakdown, out=tmp_path / "b")
    second = plan(morning(), broken, trips=2, initial=tmp_path / "b", now="8:50", out=tmp_path / "c")
    assert second.unserved == first.unserved and "C" in dict(second.unserved) and not second.feasible
    mended = plan(morning(), VANS, trips=2, initial=tmp_path / "c", now="9:00")
    assert trips(mended)["East"] == [list("ABC" if breakdown == "8:45" else "BC")]
    if breakdown == "8:45":
        assert "Off the road, with the goods for B" in (tmp_path / "c/drivers/01-east.html").read_text()


def test_a_folder_gives_the_same_day_as_its_plan_after_a_trip_with_no_stop(tmp_path, no_pictures):
    stops = on_a_line(*((x, {"kg": 10, "service": 30}) for x in (20, 40, 60, 62)))
    fleet = [{"name": "Van", "kg": 30, "trips": 3}]
    day = plan(stops[:2], fleet)
    stops[1]["status"] = "cancelled"
    day = plan(stops, fleet, initial=day, now="8:05")
    day = plan(stops, fleet, initial=day, now="8:40", out=tmp_path / "a")
    from_plan, from_folder = (plan(stops, fleet, initial=it, now="13:00") for it in (day, tmp_path / "a"))
    assert from_plan.routes == from_folder.routes and from_folder.feasible


def test_a_stop_whose_window_has_moved_is_no_longer_driven_to(first_plan):
    stops = morning()
    stops[3]["window"] = "14:00-16:00"
    again = plan(stops, VANS, initial=first_plan, now="10:30")
    assert again.feasible and again.routes[0].finish == 14 * HOUR + 30 + 30


def test_a_stop_is_not_done_before_its_trip_is_loaded():
    stops = on_a_line(*((10, {"kg": 10, "service": 60}) for _ in range(3)))
    fleet = [{"name": "Van", "kg": 10, "trips": 3}]
    day = plan(stops, fleet)
    next(it for it in stops if it["id"] == day.routes[0].stops[-1])["status"] = "done"
    with pytest.raises(InputError, match="not yet loaded"):
        plan(stops, fleet, initial=day, now="8:30")


def test_a_shipment_that_is_cancelled_once_collected_stays_on_board():
    ends = [{"kg": 5, "type": kind, "shipment": "J"} for kind in ("pickup", "delivery")]
    stops = on_a_line((10, ends[0]), (90, ends[1]))
    day = plan(stops)
    stops[1]["status"] = stops[2]["status"] = "cancelled"
    again = plan(stops, initial=day, now="8:30")
    assert again.feasible and again.routes[0].stops == ["A"] and again.length == 20


def test_a_pickup_that_would_fit_the_empty_van_is_not_called_too_heavy(first_plan):
    late = {"id": "P", "x": 50, "y": 0, "pickup": 8, "window": "8:00-8:10"}
    again = plan([*morning(), late], VANS, initial=first_plan, now="8:20")
    assert again.unserved == [("P", "its time window cannot be reached")]


def test_nothing_is_loaded_at_a_closed_depot():
    stops = on_a_line(
        (10, {"kg": 1, "release": "14:00"}), (5, {"kg": 1, "release": "11:00"}), hours="6:00-12:00"
    )
    assert plan(stops, open=True).unserved == [("A", "its goods are released too late to reach it in time")]


def test_both_ends_of_a_shipment_need_the_skills_of_either():
    ends = [{"type": "pickup", "shipment": "J"}, {"type": "delivery", "shipment": "J", "skills": "crane"}]
    found = plan(on_a_line((1, ends[0]), (2, ends[1])), [{"name": "Van", "skills": "fridge"}])
    assert dict(found.unserved) == dict.fromkeys("AB", "no available vehicle has the skills: crane")


def test_a_checked_plan_may_number_each_trips_stops_afresh():
    rows = [
        (trip, turn, id_) for trip, own in ((1, "AB"), (2, "CD")) for turn, id_ in enumerate(["Depot", *own])
    ]
    given = pd.DataFrame(rows, columns=["trip", "sequence", "id"]).assign(vehicle="Van")
    stops = on_a_line(*((x, {"kg": 10}) for x in (1, 2, 3, 4)))
    checked = plan(stops, [{"name": "Van", "kg": 20, "trips": 2}], check=given)
    assert checked.feasible and trips(checked) == {"Van": [["A", "B"], ["C", "D"]]}


@pytest.mark.parametrize(
    ("header", "cells", "windows"),
    [
        ("window,opens 2,closes 2,deadline", "9:00-9:10,14:00,17:00,12:00", [(540, 550)]),
        ("opens,closes,window 2,deadline", "9:00,9:10,14:00-17:00,15:00", [(540, 550), (840, 900)]),
        ("Open from,Open until,Open from 2,Open until 2", "9:00,9:10,14:00,15:00", [(540, 550), (840, 900)]),
    ],
)
def test_a_deadline_limits_windows_however_their_columns_are_called(read, header, cells, windows):
    assert read(sheet(header, cells, cells), speed=30).windows_of(1) == windows


def test_an_afternoon_shift_may_serve_a_stop_that_is_open_in_the_morning_too(read):
    both = '"8:00-12:00, 14:00-17:00"'
    assert read(sheet("window", both, both, "13:00-18:00"), speed=30).windows_of(1)[1] == (840, 1020)


@pytest.mark.parametrize(
    ("stops", "fleet", "cause"),
    [
        (sheet("kg,empties kg,type", "80,10,pickup", "80,,pickup"), None, "two loads"),
        (sheet("kg,Del/Col", "1,D", "2,C"), None, "pickups"),
        (sheet("Priority (1=high)", "1", "2"), None, "rank"),
        (sheet("kg", 1, 2), "name,break,break after\nV1,,1:00\nV2,30 min,4:30\n", "has no length"),
    ],
)
def test_a_rule_that_would_be_lost_is_an_error(read, stops, fleet, cause):
    with pytest.raises(InputError, match=cause):
        read(stops, speed=30, **({"fleet": fleet} if fleet else {}))


def test_a_sheet_of_vans_with_unknown_headers_is_not_passed_over(tmp_path):
    with pd.ExcelWriter(tmp_path / "day.xlsx") as book:
        pd.DataFrame(on_a_line((1, {"kg": 900}))).to_excel(book, sheet_name="Orders", index=False)
        pd.DataFrame([{"Van": "One", "Carries (kg)": 500}]).to_excel(book, sheet_name="Vans", index=False)
    with pytest.raises(InputError, match="Carries"):
        plan(tmp_path / "day.xlsx")


def test_the_further_rules_are_refused_on_a_gpu_by_name(stand_in):
    with pytest.raises(InputError, match="searched on the CPU"):
        plan(morning(), VANS, trips=2, backend="cuda")


def test_the_sheet_may_say_that_more_is_done_or_that_an_order_is_cancelled(first_plan):
    stops = morning()
    stops[2]["status"], stops[6]["status"] = "delivered", "cancelled"
    again = plan(stops, VANS, initial=first_plan, now="8:30")
    table = pd.DataFrame(again.schedule).set_index("id")
    assert trips(again) == {"East": [list("ABC")], "West": [list("DE")]}
    assert (table.departure["B"], table.weight_on_board["E"]) == ("08:30", 3)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"initial": [["A", "B"]]}, "run folder"),
        ({"now": "soon"}, "like 11:00"),
        ({"now": "2:00"}, "before the day begins"),
        ({"stops": morning()[:1] + morning()[2:]}, "keep its row"),
        ({"fleet": VANS[:1]}, "no longer has West"),
        ({"stops": [it | {"kg": 4} if it["id"] == "C" else it for it in morning()]}, "has grown"),
    ],
)
def test_what_cannot_be_planned_again(first_plan, change, cause):
    with pytest.raises(InputError, match=cause):
        plan(**{"stops": morning(), "fleet": VANS, "initial": first_plan, "now": "9:00"} | change)


def test_planning_again_at_any_time_keeps_every_rule_and_the_past():
    first = antgpu.dispatch(WHOLESALER, generations=3)
    for now in range(7 * HOUR, 16 * HOUR, 37):
        again = antgpu.dispatch(
            WHOLESALER, initial=first, now=f"{now // HOUR:02}:{now % HOUR:02}", generations=2
        )
        assert again.feasible and again.cost <= first.cost + 1e-6, now
        assert again.history["best"][-1] == pytest.approx(again.cost), now
        begun = [[it for it in route.visits[:-1] if it.departure < now] for route in first.routes]
        assert list(filter(None, begun)) == list(
            filter(None, ([it for it in route.visits[:-1] if it.departure < now] for route in again.routes))
        )
        whole = antgpu.dispatch(WHOLESALER, check=again)
        assert whole.feasible, (now, whole.violations)
