"""Sheets that say a rule in unusual words: each is read rightly or refused, and never passed over."""

import json
import re
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from test_dispatch_input import read  # noqa: F401
from test_dispatch_reading import LOADED, sheet

import antgpu
from antgpu import InputError

# ruff: noqa: F811
pytestmark = pytest.mark.filterwarnings("ignore::antgpu.InputWarning")
PLAIN = "name,lat,lon\nDepot,50,8\nA,50.1,8\nB,50.2,8\n"


def refusal_naming(header):
    return pytest.raises(InputError, match=re.escape(header))


@pytest.mark.parametrize(
    ("header", "first", "second"),
    [
        ("Hours booked", "5", "5"),
        ("Hours at address", "5", "5"),
        ("Minutes at customer", "30", "40"),
        ("Time window details", "9:00-10:00", "11:00-12:00"),
        ("Cancelled by customer", "yes", "no"),
        ("When", "AM", "PM"),
        ("Gates", "9-5", "10-4"),
        ("NLT", "0900", "0930"),
        ("Booked for", "9.30", "10.15"),
        ("duration", "1-2 hrs", "2-3 hrs"),
        ("duration", "2 h", "3"),
        ("service", "all day", "10"),
        ("service (min)", "05:00", "10:00"),
        ("Visit time", "09:00", "14:00"),
        ("slot", "Early", "Late"),
        ("window", "2-4", "1-3"),
        ("load", "half van", "full van"),
        ("weight", "500 g", "20"),
        ("kg each", "25", "25"),
        ("Direction", "In", "Out"),
        ("Amount to collect", "4", "5"),
    ],
)
def test_a_stops_rule_is_never_passed_over(read, header, first, second):
    with refusal_naming(header):
        read(sheet(header, first, second), speed=40)


@pytest.mark.parametrize(
    ("header", "first", "second"),
    [
        ("Range", "20 mi (electric)", ""),
        ("shift", "8:00-9:00 Mon-Fri", ""),
        ("Cost per mile", "45p", "50p"),
        ("Day rate", "£90/day", ""),
        ("payload", "500kg max", ""),
        ("Payload info", "600 kg", "600 kg"),
        ("max kg", "n/a", "600"),
        ("State", "maintenance", "ready"),
        ("roadworthy", "no", ""),
        ("Today", "Holiday", "In"),
        ("Days", "Mon-Wed", "Thu-Fri"),
        ("Parks near", "A", "B"),
    ],
)
def test_a_vehicles_rule_is_never_passed_over(read, header, first, second):
    with refusal_naming(header):
        read(LOADED, fleet=f"name,{header}\nOne,{first}\nTwo,{second}\n", speed=40)


@pytest.mark.parametrize(("of_stops", "of_fleet"), [("Trade", "Does"), ("zone id",) * 2, ("district",) * 2])
def test_cells_that_both_tables_have_may_tie_stops_to_vehicles(read, of_stops, of_fleet):
    with refusal_naming(of_stops):
        read(sheet(of_stops, "Gas", "Power"), fleet=f"name,{of_fleet}\nOne,Gas\nTwo,Power\n")


@pytest.mark.parametrize(
    ("header", "first", "second"),
    [
        ("Order date", "2026-01-02", "2026-01-03"),
        ("Service Address", "1 Elm St", "9-12 High St"),
        ("Signature required", "yes", "no"),
        ("Payment status", "completed", "open"),
        ("Amount due", "12.50", "8"),
        ("Cash to collect", "12.50", "8"),
        ("Amount", "£45.00", "£12.00"),
        ("notes", "garage", "porch"),
        ("location type", "warehouse", "house"),
    ],
)
def test_an_ordinary_column_changes_nothing(read, header, first, second):
    orders = read(
        sheet(f"kg,{header}", f"5,{first}", f"5,{second}"), fleet="name,kg,MOT due\nVan,9,2026-05-01\n"
    )
    assert orders.stops.tolist() == [1, 2] and orders.load_names == ["weight"]
    assert header in orders.notes.copied


def test_a_column_of_units_goes_with_its_load(read):
    orders = read(sheet("Weight,UOM", "300,kg", "1,tonne"), fleet="name,payload (lbs)\nVan,2000\n")
    assert orders.demands[:, 0].tolist() == [0, 300, 1000]
    assert orders.fleet[0].capacities == pytest.approx([907.18474])


@pytest.mark.parametrize("header", ["window", "Hours", "Appt Window", "Booked slot"])
def test_hours_may_be_written_in_several_ways_in_one_column(read, header):
    orders = read(sheet(header, "9-5", "0800-1200"), speed=40)
    assert (orders.ready[1:] / 60).tolist() == [9, 8] and (orders.due[1:] / 60).tolist() == [17, 12]


@pytest.mark.parametrize("shifts", [("06:00-18:00", "18:00-06:00"), ("", "17:00-01:00"), ("6-14", "22-6")])
def test_a_night_shift_moves_no_deadline_of_the_day(read, shifts):
    fleet = "name,shift\nDay,{}\nNight,{}\n".format(*shifts)
    orders = read(sheet("window", "before 10:00", "09:00-11:00"), fleet=fleet, speed=40)
    assert (orders.due[1:] / 60).tolist() == [10, 11]


@pytest.mark.parametrize("name", ["Garage", "The Yard"])
def test_a_customer_may_be_called_like_a_depot(read, name):
    assert read(PLAIN.replace("A,", f"{name},"), depot="Depot").stops.tolist() == [1, 2]


def test_a_row_with_a_load_becomes_a_depot_only_if_the_user_says_so(read):
    with pytest.raises(InputError, match="'A' would be a depot, but has a load"):
        read(LOADED, fleet="name,home\nOne,A\n")
    with pytest.raises(InputError, match="has a load"):
        read("order id,lat,lon,kg\n,50,8,5\nA1,50.1,8,5\n")
    assert read(LOADED, depot="A").usual_depots == [1]


def test_a_first_row_that_is_left_out_makes_no_customer_the_depot(read):
    stops = "id,lat,lon,date\nHQ,50,8,2026-03-02\nB,50.1,8,2026-03-03\nC,50.2,8,2026-03-03\n"
    with pytest.raises(InputError, match="may not be the depot"):
        read(stops, date="2026-03-03")


def test_a_depot_needs_no_docket(read):
    orders = read("Docket,Customer,lat,lon,kg\n,Us,50,8,\nD7,Ann,50.1,8,5\nD9,Ann,50.2,8,5\n")
    assert orders.places.ids == ["Depot", "D7", "D9"]


def test_a_column_of_both_tables_can_be_ignored_in_one(read):
    stops, fleet = sheet("status", "odd", "odd"), "name,status\nOne,maintenance\nTwo,available\n"
    with pytest.raises(InputError, match=r"ignore='stops\.status'"):
        read(stops, fleet=fleet)
    assert [it.available for it in read(stops, fleet=fleet, ignore="stops.status").fleet] == [0, 1]


@pytest.mark.parametrize(
    ("name", "minutes"),
    [
        ("second_shift", 30),
        ("rush_hour", 30),
        ("peak_hours", 30),
        ("times_seconds", 0.5),
        ("time in h(h)", 1800),
    ],
)
def test_only_a_plain_word_of_a_files_name_is_its_unit(read, name, minutes):
    Path(f"{name}.csv").write_text(",Depot,A\nDepot,0,30\nA,30,0\n")
    assert read("id,due\nDepot,\nA,9:00\n", time_matrix=f"{name}.csv").times[0, 1] == minutes
    assert read("id,due\nDepot,\nA,9:00\n", time_matrix=f"{name}.csv", time_unit="min").times[0, 1] == 30


def test_a_matrix_that_fits_two_columns_is_a_doubt(read):
    stops, matrix = "id,site number\n0,1\n1,1\n2,2\n", "id,0,1,2\n0,0,30,30\n1,30,0,5\n2,30,5,0\n"
    with refusal_naming("site number"):
        read(stops, matrix=matrix)
    assert read(stops, matrix=matrix, ignore="site number").places.values[0, 1] == 30


def test_a_missing_time_in_a_frame_is_a_blank(read):
    frame = pd.DataFrame({"id": ["Depot", "A"], "lat": [50, 50.1], "lon": 8.0})
    frame["due"] = pd.to_datetime([None, "2026-03-02 10:00"])
    for stops in frame, frame.to_dict("records"):
        assert antgpu.dispatch(stops, speed=40, generations=1).orders.due.tolist() == [np.inf, 600]


NUMBERED = "id,customer,lat,lon\n0,Depot,50,8\n1,Ann,50.1,8\n2,Bob,50.2,8\n3,Cy,50.3,8.1\n"


@pytest.mark.parametrize(
    "plan",
    [
        "van,stop,customer\nV,1,Cy\nV,2,Ann\nV,3,Bob\n",
        "van,stop,customer\nV,3,Cy\nV,1,Ann\nV,2,Bob\n",
        "van,stop\nV,3\nV,1\nV,2\n",
        "van,delivery sequence,id\nV,,0\nV,2,1\nV,3,2\nV,1,3\nV,,0\n",
        "van,Order #,id\nV,903,3\nV,901,1\nV,902,2\n",
        "van,Drop no,Account\nV,3,Bob\nV,1,Cy\nV,2,Ann\n",
    ],
)
def test_a_given_plan_is_the_one_that_is_scored(read, plan):
    assert read(NUMBERED, check=plan).given.routes[0].stops == [3, 1, 2]


def test_a_checked_route_must_end_where_its_vehicle_does(read):
    with pytest.raises(InputError, match="ends at 'B'"):
        read(PLAIN, depot=["Depot", "B"], check=[["Depot", "A", "B"]])


def book_with(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        page = book.create_sheet(name)
        for row in rows:
            page.append(row)
    book.save(path)
    return book


ORDERS = [["name", "lat", "lon", "kg"], ["Depot", 50, 8], ["A", 50.1, 8, 500], ["B", 50.2, 8, 500]]


@pytest.mark.parametrize(
    "fleet",
    [
        {"Lorries": [["Reg", "kg"], ["AB 12", 600]]},
        {"Resources": [["name", "start lat", "start lon", "max kg"], ["One", 50, 8, 600]]},
    ],
)
def test_a_workbook_may_hold_the_fleet_and_the_plan_under_any_names(read, fleet):
    book_with("day.xlsx", Orders=ORDERS, Now=[["van", "name"], [1, "B"], [1, "A"]], **fleet)
    orders = read("day.xlsx", check="day.xlsx")
    assert orders.fleet[0].capacities == [600] and orders.given.routes[0].stops == [2, 1]


def test_a_merged_load_may_be_a_total(read):
    book = book_with("day.xlsx", Orders=ORDERS)
    book["Orders"].merge_cells("D3:D4")
    book.save("day.xlsx")
    with pytest.raises(InputError, match="kg of 'B' is merged"):
        read("day.xlsx")


def test_flags_take_units(cli):
    Path("day.csv").write_text(sheet("opens", "", "", "8:00"))
    flags = "--speed", "25 mph", "--max-distance", "80 miles", "--detour", 1, "--generations", 1, "--json"
    (route,) = json.loads(cli("dispatch", "day.csv", *flags).stdout)["routes"]
    assert route["finish"] - route["departure"] == pytest.approx(60 * route["length"] / 40.2336)


def test_a_row_of_units_may_have_dashes(read):
    assert read(LOADED, fleet="name,payload\n-,t\nVan,1.5\n").fleet[0].capacities == [1500]
