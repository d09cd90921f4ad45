"""Stops, fleets and matrices as people save them."""

import datetime
import math
from pathlib import Path

import pandas as pd
import pytest

from antgpu import InputError, InputWarning
from antgpu.routing.dispatch.options import Rules, Sources, StopColumns
from antgpu.routing.dispatch.readers.sources import read_orders
from antgpu.routing.dispatch.vehicles import Vehicle

STOPS = "id,x,y,demand\nD,0,0,0\n007,3,4,2\nB,6,8,3\n"
VRPLIB = """NAME : a
TYPE : CVRP
DIMENSION : 2
EDGE_WEIGHT_TYPE : EUC_2D
CAPACITY : 5
NODE_COORD_SECTION
1 0 0
2 1 1
DEMAND_SECTION
1 0
2 3
DEPOT_SECTION
1
-1
EOF
"""


@pytest.fixture
def read(tmp_path, monkeypatch):
    """Text is saved as a file first."""
    monkeypatch.chdir(tmp_path)

    def saved(name, given):
        if not (isinstance(given, str) and "\n" in given):
            return given
        path = Path(f"{name}.vrp" if "SECTION" in given else f"{name}.csv")
        path.write_text(given)
        return path

    def run(stops, **options):
        sources = {name: saved(name, it) for name, it in Sources.among({"stops": stops, **options}).items()}
        return read_orders(Sources(**sources), Rules.picked_from(options), StopColumns.picked_from(options))

    return run


@pytest.mark.parametrize(
    "columns",
    [
        "ready,due,service\n|9:30,14:15,10",
        "Opens,Closes,Service time (h)\n|09:30:00,2:15 PM,0.1666666666667",
        "TW Start,tw_end,service_seconds\n|9:30 a.m.,2:15pm,600",
        "earliest,latest,dwell\n|2026-03-02 09:30:00,2026-03-02T14:15,0:10",
        "time window,note,unload (min)\n|9:30 - 14:15,x,10",
    ],
)
def test_times_in_their_usual_forms(read, columns):
    header, cells = columns.split("\n|")
    orders = read(f"name,lat,lon,{header}\nD,50,8,,,\nA,50.1,8,{cells}\n", speed=30)
    assert [orders.ready[1], orders.due[1], orders.service[1]] == pytest.approx([570, 855, 10])
    assert orders.travel_times([0], [1]) == pytest.approx(1.4 * 22.24, abs=0.01) and orders.due[0] == math.inf


def test_a_workbook_and_a_european_export_read_like_the_frame(read):
    frame = pd.DataFrame(
        {
            "id": ["D", "A"],
            "x": [0, 1.5],
            "y": 0,
            "kg": [0, 2.5],
            "due": [datetime.time(17), datetime.time(9, 30)],
        }
    )
    frame.to_excel("stops.xlsx", index=False)
    for stops in frame, "stops.xlsx", "Monday\n\nid;x;y;kg;due\nD;0;0;0;17:00\nA;1,5;0;2,5;9:30\n":
        orders = read(stops, capacity=5, speed=1)
        assert orders.demands.tolist() == [[0], [2.5]] and orders.due.tolist() == [1020, 570]


def test_a_fleet_gives_each_of_its_rules(read):
    stops = "id,x,y,weight_kg,volume_m3\nD,0,0,,\nE,9,9,,\nA,1,1,5,1\n"
    fleet = (
        "Vehicle,Qty,Depot,Capacity (kg),Max volume,Fixed cost,Cost per km,Max km,"
        "Max hours,Shift start,Returns\n"
        "Van,2,E,900,8,50,0.4,200,7.5,6:00,no\nBike,,D,80,1,,,,,,\n"
    )
    van, bike = read(stops, fleet=fleet, speed=30, length_unit="km").fleet
    assert van == Vehicle([900, 8], 2, "Van", 1, None, False, 50, 0.4, 200, 450, 360, math.inf)
    assert bike == Vehicle([80, 1], 1, "Bike", 0, None, True, 0, 1, math.inf, math.inf, 0, math.inf)
    assert read(stops, capacity="volume=2,weight=7").fleet[0].capacities == [7, 2]


def test_matrices_go_by_their_labels_and_pairs_may_have_times(read):
    stops = "id,demand\nD,0\n007,2\nB,3\n"
    orders = read(stops, capacity=5, matrix=",B,D,007\nB,0,1,2\nD,3,0,4\n007,5,6,0\n")
    assert orders.places.values.tolist() == [[0, 4, 3], [6, 0, 5], [1, 2, 0]]
    orders = read(
        stops, capacity=5, matrix="from,to,km,seconds\nD,007,4,600\nD,B,3,60\nB,007,2,120\n007,B,5,180\n"
    )
    assert orders.distances([0, 1, 2], [1, 2, 1]).tolist() == [4, 5, 2]
    assert orders.travel_times([0, 1, 2], [1, 2, 1]).tolist() == [10, 3, 2]


@pytest.mark.parametrize(
    ("stops", "options", "cause"),
    [
        (STOPS.replace(",2", ",-2"), {}, "demand of '007' cannot be -2"),
        (STOPS.replace(",2", ",two"), {}, "demand of '007' is 'two'"),
        (STOPS.replace("demand", "tons"), {"fleet": "max kg\n900\n"}, "is in kg, but .* in tons"),
        (
            STOPS.replace("demand", "parcels"),
            {"fleet": "volume_m3\n9\n"},
            "'volume_m3' .* no limit on 'parcels'",
        ),
        (STOPS, {"fleet": "name,start,end\nV,16:00,14:00\n", "speed": 9}, "'V' ends before it starts"),
        ("id,x,y,service\nD,0,0,\nA,1,1,Express\n", {}, "ignore='service'"),
        ("id,x,y,due\nD,0,0,2026-03-02 09:00Z\nA,1,1,2026-03-02 09:00+01:00\n", {}, "write them all in one"),
        (STOPS, {"depot": "Z"}, "depot 'Z' is unknown"),
        (STOPS, {"capacity": "5,6"}, "give a limit for each"),
        (STOPS, {"matrix": ",D,B\nD,0,1\nB,1,0\n"}, "no distance for '007'"),
        (STOPS, {"fleet": "capacity\n5\n", "vehicles": 2}, "leave out vehicles"),
        ("id,lat,lon,due\nD,50,8,\nA,51,8,9:00\n", {}, "give speed= in km/h"),
        ("id,x,y,ready,due\nD,0,0,,\nA,1,1,22:00,2:00\n", {"speed": 9}, "closes before it opens"),
        ("id,x,y,due\nD,0,0,990\nA,1,1,9:30\n", {"speed": 9}, "could be several times of day"),
        (VRPLIB.replace("EOF", "DRAFT_LIMIT_SECTION\n1 0\n2 4"), {}, "DRAFT_LIMIT_SECTION states a rule"),
        (STOPS.replace("demand", "loaves"), {"capacity": 5}, "limits nothing.*'loaves=demand'"),
        (STOPS, {"fleet": "name,capacity\nvan,5\nbike,\n"}, "capacity of line 3 is blank"),
        (STOPS, {"column": "demand=colour"}, "'colour' is no field of the stops"),
        (STOPS, {"ignore": "demnd"}, "no column 'demnd'"),
        (STOPS.replace(",2", ",#N/A"), {}, "demand of '007' is #N/A, a spreadsheet's error"),
        (STOPS.replace("007", "#REF!"), {}, "line 3: the id is #REF!"),
        (STOPS, {"matrix": [[0, 1, 1], [1, 0, 1], [1, 1, 0]], "detour": 1.2}, "is for straight lines"),
        (VRPLIB.replace("CVRP", "GVRP"), {}, "rules that are not kept"),
        (VRPLIB.replace("2 3\n", ""), {}, "cut off"),
    ],
)
def test_bad_input_names_its_cause(read, stops, options, cause):
    with pytest.raises(InputError, match=cause):
        read(stops, **options)


@pytest.mark.parametrize(
    ("stops", "options", "cause"),
    [
        (STOPS, {}, "no vehicle has a limit on its load"),
        (STOPS, {"capacity": 5, "speed": 9, "max_duration": 60}, "not per hour"),
        (STOPS, {"capacity": 5, "depot": "B"}, "'B' is a depot, so its load"),
    ],
)
def test_what_may_surprise_gets_a_warning(read, stops, options, cause):
    with pytest.warns(InputWarning, match=cause):
        read(stops, **options)


def test_solve_points_to_dispatch(cli):
    Path("a.vrp").write_text(VRPLIB)
    Path("a.txt").write_text("a\nVEHICLE\nNUMBER CAPACITY\n2 9\nCUSTOMER\n0 0 0 0 0 99 0\n1 3 4 1 0 50 2\n")
    Path("a.csv").write_text(STOPS)
    for name in "a.vrp", "a.txt", "a.csv":
        assert "antgpu dispatch" in cli("solve", name, "--generations", 1).stderr
    assert "1 route for 1 stop: 10" in cli("dispatch", "a.txt", "--generations", 1).stdout


MAP = "name,lat,lon,{}\nD,50,8,\nA,50.1,8,{}\nB,50.2,8,{}\n"


@pytest.mark.parametrize(
    ("cells", "ready", "due"),
    [
        (("1:00-3:00 PM", "11-1 PM"), [780, 660], [900, 780]),
        (("9-10am", "12 to 1 pm"), [540, 720], [600, 780]),
        (
            ("2026-03-03 09:00 - 2026-03-03 10:00", "2026-03-02 09:00-2026-03-02 10:00"),
            [1980, 540],
            [2040, 600],
        ),
    ],
)
def test_ranges_of_times(read, cells, ready, due):
    orders = read(MAP.format("window", *cells), speed=30, date="all")
    assert (orders.ready[1:].tolist(), orders.due[1:].tolist()) == (ready, due)


def test_cells_may_name_their_unit_or_time_zone(read):
    assert read(MAP.format("service", "10 min", "1.5h"), speed=30).service.tolist() == [0, 10, 90]
    zoned = MAP.format("due", "2026-03-02 09:30:00+01:00", "2026-03-02 10:00:00+01:00")
    assert read(zoned, speed=30).due[1:].tolist() == [570, 600]


def test_a_footnote_is_no_vehicle(read):
    with pytest.warns(InputWarning, match="line 5.* taken for a note"):
        orders = read(STOPS, fleet="name,capacity\nvan,5\nbike,\n\nPrices exclude VAT\n", capacity=4)
    assert [vehicle.name for vehicle in orders.fleet] == ["van", "bike"]


def test_a_repeated_header_does_not_make_a_footnote_of_a_vehicle(read):
    orders = read(STOPS, fleet="name,capacity\nvan,5\nname,capacity\nbike,\n", capacity=4)
    assert [vehicle.name for vehicle in orders.fleet] == ["van", "bike"]


def test_a_fleet_in_miles_with_its_shift_as_a_range(read):
    fleet = "number,available,max miles,cost per mile,shift\n101,yes,10,1.609344,8:00-17:00\n102,no,,,\n"
    first, second = read(MAP.format("note", "", ""), fleet=fleet, speed=30, max_distance=7).fleet
    assert (first.name, first.available, first.earliest_start, first.latest_end) == ("101", 1, 480, 1020)
    assert [first.most_distance, first.distance_cost] == pytest.approx([16.09344, 1])
    assert (second.available, second.most_distance, second.distance_cost) == (0, 7, 1)


def test_a_vehicle_with_no_depot_starts_at_the_usual_one(read):
    orders = read(MAP.format("note", "", ""), fleet="name,depot,end depot\nV,,A\nW,B,\n")
    assert [orders.depots_of(vehicle) for vehicle in orders.fleet] == [[0], [2]]


def test_repeated_names_are_numbered(read):
    with pytest.warns(InputWarning, match="repeats are numbered"):
        assert read(STOPS.replace("B,", "007,"), capacity=5, depot="D").places.ids == ["D", "007", "007 (2)"]
