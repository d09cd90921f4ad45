"""Every column of a firm's sheets is used, copied or refused, and quantities keep their units."""

import datetime
import json
import math
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from test_dispatch_input import VRPLIB, read  # noqa: F401

import antgpu
from antgpu import InputError
from antgpu.places.fields import FLEET_FIELDS, STOP_FIELDS
from antgpu.places.headers import matches

# ruff: noqa: F811
pytestmark = pytest.mark.filterwarnings("ignore::antgpu.InputWarning")
DOCS = (Path(__file__).parents[1] / "docs" / "guides" / "dispatch.md").read_text()


def sheet(header, first, second, depot=None):
    depot = "," * header.count(",") if depot is None else depot
    return f"name,lat,lon,{header}\nDepot,50,8,{depot}\nA,50.1,8,{first}\nB,50.2,8,{second}\n"


LOADED = sheet("weight (kg)", 300, 300)


@pytest.mark.parametrize("fields", [STOP_FIELDS, FLEET_FIELDS])
def test_each_field_goes_by_its_name_and_is_in_the_docs_with_its_other_names(fields):
    section = DOCS.partition("## The stops" if fields is STOP_FIELDS else "## The fleet")[2]
    for field in fields:
        assert field in [match.field for match in matches(field.name, fields)]
        row = re.search(rf"^\| `{field.name}` \| (.*?) ?\| (.*?) \| (.*?) \|$", section, re.MULTILINE)
        assert (row[2], row[3]) == (field.quantity.value, field.meaning)
        for name in re.findall("`(.*?)`", row[1]):
            assert field in [match.field for match in matches(name, fields)], name


@pytest.mark.parametrize(
    ("header", "cell", "minutes"),
    [
        ("On site (min)", 90, 90),
        ("Job length (h)", 1.5, 90),
        ("Est. hours", 2, 120),
        ("serviceTimeSeconds", 300, 5),
        ("UNLOADINGTIME", 7, 7),
        ("duration", "1h 30m", 90),
    ],
)
def test_a_name_may_have_words_around_it(read, header, cell, minutes):
    assert read(sheet(header, cell, ""), speed=30).service.tolist() == [0, minutes, 0]


@pytest.mark.parametrize(
    ("header", "cell"),
    [
        ("Address", "12 Depot Road"),
        ("House no", "12 m"),
        ("Phone", "0171 555 0199"),
        ("Special Notes", "pickup at 9:00"),
        ("Access code", "1234"),
        ("Order No", "17"),
        ("Price (EUR)", "12.50"),
        ("COD amount", "30"),
        ("created_at", "2026-03-01 17:45"),
        ("chilled", "no"),
        ("colour", "red"),
    ],
)
def test_text_for_people_is_copied(read, header, cell):
    assert read(sheet(header, cell, "")).notes.copied == [header]


@pytest.mark.parametrize(
    ("header", "first", "second"),
    [
        ("Termin", "9:00", "11:00"),
        ("Leergut", "40 kg", "10 kg"),
        ("Leergut (kg)", "40", "10"),
        ("Hebebühne", "yes", "no"),
        ("to_lat", "50.3", "50.4"),
        ("Ziel", '"50.3121, 8.1213"', ""),
        ("Stand", "delivered", "open"),
        ("status", "in transit", "open"),
        ("what", "collection", "delivery"),
        ("driver", "Ann", "Bo"),
        ("Tag", "Monday", "Tuesday"),
        ("shipment", "S1", "S1"),
        ("pickup address", "1 Elm St", ""),
        ("delivery date", "2026-03-02 09:00", "2026-03-02 11:00"),
    ],
)
def test_a_possible_rule_stops_the_run_until_it_is_ignored(read, header, first, second):
    with pytest.raises(InputError, match=rf"'{re.escape(header)}' of the stops.*column=.*ignore="):
        read(sheet(header, first, second))
    assert header in read(sheet(header, first, second), ignore=header).notes.copied


def test_one_message_lists_the_doubts_of_both_tables(read):
    stops = sheet("kg,zone,Dauer (h)", "5,north,1", "5,south,2")
    fleet = "name,kg,m3,zone,axles,year\nVan,500,4,north,2,2019\n"
    with pytest.raises(InputError) as refusal:
        read(stops, fleet=fleet)
    assert re.findall(r"'([^']+)' of the", str(refusal.value)) == ["zone", "Dauer (h)", "m3", "zone", "axles"]
    orders = read(stops, fleet=fleet, column={"Dauer (h)": "service"}, ignore=["zone", "m3", "axles"])
    assert orders.service.tolist() == [0, 60, 120] and orders.notes.used["Dauer (h)"] == "service (h)"


def test_any_column_can_be_explained(read):
    stops = "Kunde,Breite,Länge,Brote,Kisten,bis\nHof,50,8,,,\nA,50.1,8,30,2,600\n"
    meanings = ["Kunde=id", "Breite=lat", "Länge=lon", "Brote=demand", "Kisten=pallets", "bis=due (min)"]
    orders = read(
        stops, column=[*meanings, "Platz=max pallets"], fleet="Platz\n9\n", capacity="load=50", speed=9
    )
    assert (orders.demands[1].tolist(), orders.due[1], orders.fleet[0].capacities) == ([30, 2], 600, [50, 9])


# Units


@pytest.mark.parametrize(
    ("stops", "options", "loads", "capacity"),
    [
        (sheet("weight (kg)", "240.5 kg", "0.5 t"), {"capacity": "1 t"}, [240.5, 500], 1000),
        (sheet("weight", "10 lb", "20"), {"fleet": "payload_kg\n45.359237\n"}, [10, 20], 100),
        (sheet("volume (l)", 200, 300), {"fleet": "capacity (m³)\n1.5\n"}, [200, 300], 1500),
        (sheet("demand", 2, 3), {"fleet": "name,max kg\nA,unlimited\nB,5\n"}, [2, 3], math.inf),
        (LOADED.replace("(kg)\n", "\n,deg,deg,kg\n"), {"capacity": "0.4 t"}, [300, 300], 400),
    ],
)
def test_loads_are_converted(read, stops, options, loads, capacity):
    orders = read(stops, **options)
    assert [*orders.demands[1:, 0], orders.fleet[0].capacities[0]] == pytest.approx([*loads, capacity])


@pytest.mark.parametrize(
    ("stops", "fleet", "cause"),
    [
        (sheet("weight_kg,boxes", "5,1", "5,2"), "capacity\n9\n", "could limit any of"),
        (sheet("package_weight,packages", "5,1", "5,2"), "kg\n9\n", "for one of the 'packages'"),
        (sheet("weight (kg)", "3 l", 5), "kg\n9\n", "'3 l'"),
        (LOADED, "vehicle weight,payload\n2000,900\n", "'vehicle weight'"),
        (LOADED, "kg,speed\n900,30\n900,\n", "has no speed"),
    ],
)
def test_a_capacity_is_never_guessed(read, stops, fleet, cause):
    with pytest.raises(InputError, match=cause):
        read(stops, fleet=fleet)


def test_lengths_and_speeds_are_converted(read):
    stops = "name\nD\nA\n"
    pairs = "from,to,distance (m)\nD,A,16093.44\n"
    orders = read(stops, matrix=pairs, speed="20 mph", max_distance="25 miles")
    assert [orders.travel_times([0], [1])[0], orders.fleet[0].most_distance] == pytest.approx([30, 40233.6])
    assert read(stops, matrix=pairs, speed=60).travel_times([0], [1]) == pytest.approx(16.09344)
    assert read(LOADED, fleet="kg,speed_mph\n900,30\n").pace == pytest.approx(2 / 1.609344)


def test_distances_and_times_that_name_no_unit_are_questioned(read):
    options = {"matrix": "from,to,distance,duration\nD,A,9000,750\n", "fleet": "range (km)\n20\n"}
    with pytest.raises(InputError, match="length_unit"):
        read("name\nD\nA\n", **options)
    with pytest.raises(InputError, match="time_unit"):
        read("name\nD\nA\n", **options, length_unit="m")
    orders = read("name\nD\nA\n", **options, length_unit="m", time_unit="s")
    assert (orders.fleet[0].most_distance, orders.times[0, 1]) == (20000, 12.5)


def test_a_fleets_table_keeps_the_limits_of_a_vrplib_file(read):
    text = VRPLIB.replace("CVRP", "OVRP").replace("CAPACITY", "DISTANCE : 40\nCAPACITY")
    (van,) = read(text, fleet="name,count\nVan,2\n").fleet
    assert (van.capacities, van.most_distance, van.returns, van.available) == ([5], 40, False, 2)


# Times


@pytest.mark.parametrize(
    ("cell", "ready", "due"),
    [
        ("9-12", 9, 12),
        ("9-5", 9, 17),
        ("9:00 - 5:30", 9, 17.5),
        ("9.30-11.00", 9.5, 11),
        ("9h30-11h", 9.5, 11),
        ("0900-1130", 9, 11.5),
        ("9am to noon", 9, 12),
        ("between 2 and 4pm", 14, 16),
        ("18:00-00:00", 18, 24),
        ("before 10:00", 0, 10),
        ("by 11am", 0, 11),
        ("after 14:00", 14, math.inf),
        ("from 2 PM", 14, math.inf),
        ('"(9, 12)"', 9, 12),
        ("EOD", 0, math.inf),
        ("02/03/2026 09:00-10:00", 9, 10),
    ],
)
def test_the_usual_spellings_of_a_window(read, cell, ready, due):
    orders = read(sheet("window", cell, "13:00-14:00"), speed=30)
    assert (orders.ready[1] / 60, orders.due[1] / 60) == (ready, due)


@pytest.mark.parametrize(
    ("cells", "minutes"),
    [
        ("900,1100", [540, 660]),
        ("540,720", [540, 720]),
        ("9.5,11", [570, 660]),
        ("0.375,0.5", [540, 720]),
        ("32400,39600", [540, 660]),
        ("1772442000000,1772449200000", [540, 660]),
        ("2026-03-02 22:00,2026-03-03", [1320, 1440]),
        ("600,1200", None),
        ("3:00,4:00 ", None),
    ],
)
def test_plain_numbers_are_times_of_day_only_where_they_show_how(read, cells, minutes):
    stops = sheet("opens,closes", cells, "," if ":" not in cells or minutes else "9:00,11:00")
    if minutes:
        orders = read(stops, speed=30)
        assert [orders.ready[1], orders.due[1]] == pytest.approx(minutes)
    else:
        with pytest.raises(InputError, match="of 'A' is"):
            read(stops, speed=30)


def test_several_columns_of_times_all_hold(read):
    orders = read(sheet("ready,window,deadline", "10:00,9:00-12:00,11:30", ",9:00-12:00,"), speed=30)
    assert (orders.ready[1:].tolist(), orders.due[1:].tolist()) == ([600, 540], [690, 720])


def test_a_night_shift_moves_the_small_hours_to_the_next_day(read):
    orders = read(sheet("window", "2:00-4:00", "before 23:00"), fleet="shift\n22:00-6:00\n", speed=30)
    assert (orders.ready[1:].tolist(), orders.due[1:].tolist()) == ([1560, 0], [1680, 1380])
    assert (orders.fleet[0].earliest_start, orders.fleet[0].latest_end) == (1320, 1800)


def test_a_duration_that_may_be_hours_is_settled_or_refused(read):
    assert read(LOADED, fleet="kg,max shift\n900,8\n", speed=30).fleet[0].most_duration == 480
    with pytest.raises(InputError, match="hours, minutes or seconds"):
        read(sheet("duration", 1.5, 2), speed=30)


# Rows


def test_rows_that_are_done_or_for_another_day_are_left_out_and_listed(read):
    stops = (
        sheet("status,delivery date", "Cancelled,2026-03-02", "open,2026-03-02")
        + "C,50.3,8,open,2026-03-03\n"
    )
    with pytest.raises(InputError, match=r"different dates.*date='2026-03-02'"):
        read(stops)
    matrix = np.arange(16.0).reshape(4, 4) + 1
    orders = read(stops, date=datetime.date(2026, 3, 3), matrix=matrix)
    assert [row["id"] for row in orders.notes.left_out] == ["A", "B"]
    assert (orders.places.ids, orders.distances([0], [1])) == (["Depot", "C"], 4)


@pytest.mark.parametrize(
    ("names", "loads", "depot"),
    [
        ("Mill|Main Depot|Home Depot", (4, 0, 5), "Main Depot"),
        ("Mill|North warehouse|Inn", (4, 0, 5), "North warehouse"),
        ("Bakery|Home Depot|Inn", (0, 4, 5), "Bakery"),
        ("Bakery|Depot 1|Depot 2", (3, 0, 0), None),
        ("Mill|Farm|Inn", (4, 0, 5), None),
    ],
)
def test_which_row_is_the_depot(read, names, loads, depot):
    rows = [
        f"{name},50.{at},8,{load}"
        for at, (name, load) in enumerate(zip(names.split("|"), loads, strict=True))
    ]
    stops = "\n".join(["name,lat,lon,demand", *rows])
    if depot:
        orders = read(stops)
        assert [orders.places.ids[it] for it in orders.depots] == [depot]
    else:
        with pytest.raises(InputError, match="depot="):
            read(stops)


def test_a_depot_may_be_given_by_its_position(read):
    stops = "order_id,drop_lat,drop_lon,kg,hub_lat,hub_lon\n1,50.1,8,5,50,8\n2,50.2,8,5,50,8\n"
    orders = read(stops, fleet="name,kg,end_lat,end_lon\nVan,9,50.3,8\n")
    assert orders.places.values[list(orders.depots)].tolist() == [[50, 8], [50.3, 8]]
    assert orders.stops.tolist() == [0, 1]


def test_a_workbook_holds_the_stops_and_the_fleet_among_other_sheets(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "day.xlsx") as book:
        pd.DataFrame({"Read me": ["Monday's round"]}).to_excel(book, sheet_name="Info", index=False)
        pd.DataFrame({"van": ["A", "B"], "kg": 500}).to_excel(book, sheet_name="Vans", index=False)
        stops = {"name": ["Depot", "Mill", "Inn", "NB call first"], "lat": [50, 50.1, 50.2, None]}
        stops |= {"lon": [8, 8, 8, None], "kg": [None, 300, 300, None]}
        pd.DataFrame(stops).to_excel(book, sheet_name="Monday", index=False)
    plan = antgpu.dispatch(path, generations=1)
    assert [route.name for route in plan.routes] == ["A", "B"] and plan.feasible


# Plans


def day(**options):
    stops = [
        {"id": 0, "x": 0, "y": 0, "window": "8:00-17:00"},
        {"id": 1, "x": 30, "y": 0, "kg": 400, "window": "8:00-10:00"},
        {"id": 2, "x": 30, "y": 40, "kg": 400, "window": "13:00-16:00", "note": "gate 2"},
    ]
    return antgpu.dispatch(stops, speed=60, generations=2, **options)


def test_a_list_of_dicts_gives_a_schedule_with_its_own_ids():
    schedule = pd.DataFrame(day(capacity=900).schedule)
    assert schedule.id.tolist() == [0, 1, 2, 0] and schedule.note[2] == "gate 2"


@pytest.mark.parametrize(("longest", "departure"), [(None, 480), ("5:00", 530), ("4:20", 570)])
def test_a_route_leaves_with_as_much_time_in_hand_as_its_shift_allows(longest, departure):
    assert day(capacity=900, max_duration=longest).routes[0].departure == departure


def test_a_depots_service_time_is_its_loading(read):
    Path("a.csv").write_text("id,x,y,opens,service\nD,0,0,8:00,20\nA,30,0,,\n")
    assert antgpu.dispatch("a.csv", depot="D", speed=60, generations=1).routes[0].departure == 500
    assert not antgpu.dispatch("a.csv", depot="D", speed=60, generations=1, max_duration="1:10").feasible


@pytest.mark.parametrize("count", [30, 1600])
def test_the_detour_lengthens_what_the_search_sees_too(count):
    rng = np.random.default_rng(0)
    stops = pd.DataFrame({"lat": 50 + rng.random(count) / 5, "lon": 8 + rng.random(count) / 5})
    plan = antgpu.dispatch(stops, max_distance=80, generations=1)
    straight = antgpu.dispatch(stops, check=plan, detour=1)
    assert plan.length == pytest.approx(1.4 * straight.length) == plan.history["best"][-1]
    assert plan.feasible and 70 < max(route.length for route in plan.routes) <= 80


def test_a_check_names_every_rule_that_a_plan_breaks():
    plan = day(capacity=500, vehicles=1, max_distance=110, check=[[2, 1], [1, 7]])
    broken = [(it.rule, it.route, it.stop) for it in plan.violations]
    assert broken == [
        ("capacity", 1, None),
        ("window", 1, 1),
        ("distance", 1, None),
        ("vehicles", None, None),
        ("repeated", None, 1),
        ("unknown", None, "7"),
    ]
    assert (plan.cost, plan.feasible, len(plan.history)) == (180, False, 0)
    assert "carries 800 kg, and holds 500 kg" in plan.violations[0].message


def test_a_checked_plan_has_its_vehicles_by_name_or_else_by_fit_and_its_stops_by_number():
    fleet = [{"name": "Bike", "kg": 400, "fixed cost": 1}, {"name": "Van", "kg": 800, "fixed cost": 9}]
    visits = [{"van": "Bike", "seq": 2, "order id": 2}, {"van": "Bike", "seq": 1, "order id": 1}]
    named = day(fleet=fleet, check=visits)
    assert (named.routes[0].stops, [it.rule for it in named.violations]) == ([1, 2], ["capacity"])
    assert day(fleet=fleet, check=[[1, 2]]).cost == 129
    with pytest.raises(InputError, match="no vehicle 'Lorry'"):
        day(fleet=fleet, check=[{"van": "Lorry", "id": 1}])


def test_the_commands_check_a_run_and_report_the_saving(cli):
    Path("a.csv").write_text(LOADED)
    Path("today.csv").write_text("route,id\n1,A\n2,B\n")
    done = cli("dispatch", "a.csv", "--initial", "today.csv", "--generations", 1, "--out", "new")
    summary = json.loads(Path("new/summary.json").read_text())
    assert summary["initial_cost"] == pytest.approx(1.5 * summary["cost"]) and "(33.3%)" in done.stdout
    assert "weight (kg)" in summary["columns"]["used"] and "no vehicle has a limit" in summary["warnings"][0]
    assert cli("dispatch", "a.csv", "--check", "new", "--capacity", 600).returncode == 0
    broken = cli("dispatch", "a.csv", "--check", "new", "--capacity", 500, "--out", "checked")
    assert broken.returncode == 3 and "BROKEN: Route 1 carries 600 kg" in broken.stdout
    assert json.loads(cli("resume", "checked", "--json").stdout)["violations"][0]["rule"] == "capacity"
