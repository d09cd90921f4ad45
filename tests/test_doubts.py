"""Input that could be read in two ways is settled by its data, or is an error that says how to settle it."""

import warnings

import pytest

import antgpu
from antgpu import InputError, InputWarning, read_graph
from antgpu.routing.dispatch.readers.formats import read_numeric_format
from antgpu.routing.dispatch.readers.vrplib import read_vrplib

pytestmark = pytest.mark.filterwarnings("error::antgpu.InputWarning")

RECTANGLE = "name,x,y\nMill,0,0\nQuay,3,0\nBarn,3,4\nKiln,0,4\n"
LINE = "0,1,2,3\n1,0,1,2\n2,1,0,1\n3,2,1,0\n"
NODES = "DIMENSION : 2\nEDGE_WEIGHT_TYPE : EUC_2D\nNODE_COORD_SECTION\n1 0 0\n2 3 4\n"
ONE_LOAD = "DEMAND_SECTION\n1 0\n2 3\n"
TWO_LOADS = "DEMAND_SECTION\n1 0 0\n2 3 1\n"


@pytest.fixture
def saved(tmp_path):
    def save(text, name="table.csv"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return save


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (RECTANGLE + "Alles,6,8\n", "line 6: this row is the sum of those above: remove"),
        (RECTANGLE + "Total,60,8\n", "'Total' does not sum up the rows above"),
        (RECTANGLE + "Average,1,1\n", "'Average' does not sum up the rows above"),
        ("from,to,lanes\na,b,3\nb,c,4\na,c,5\n", "weight='lanes' if it is"),
        ("from,to,km\na,b,3\nb,c,4\na,c,5\na,b,2\n", "'a' to 'b' has several lengths"),
        ("from,to,km\na,b,3\nb,#REF!,4\n", "line 3: the node in column 2 is #REF!"),
        (",a,b,#N/A\na,0,1,2\nb,1,0,2\n#N/A,2,2,0\n", "a label of the matrix is #N/A"),
        (",a,b,c\na,0,1,2\nb,1,0,#N/A\nc,2,2,0\n", "row 'b', column 'c' is #N/A"),
        (",101,205,307\n101,,5,9\n205,5,,3\n307,9,3,\n", "could be labels"),
        (LINE, "could be labels or distances"),
        ("5,1,2,9\n1,7,1,2\n2,1,3,1\n3,2,1,8\n", "diagonal is not zero: for distances, give labels=False"),
    ],
)
def test_a_doubt_is_an_error(saved, text, message):
    with pytest.raises(InputError, match=message):
        antgpu.solve(saved(text))


@pytest.mark.parametrize(
    ("text", "options", "length"),
    [
        ("name,x,y\nW,-3,0\nE,3,0\nN,0,4\nS,0,-4\nHub,0,0\n", {}, 22),
        ("from,to,lanes\na,b,3\nb,c,4\na,c,5\n", {"weight": "lanes"}, 12),
        ("from,to,RoadKm\na,b,3\nb,c,4\na,c,5\n", {}, 12),
        (LINE, {"labels": False}, 6),
        (",3,5,4\n3,,4,5\n5,4,,3\n4,5,3,\n", {}, 14),
    ],
)
def test_a_doubt_is_settled(saved, text, options, length):
    assert antgpu.solve(saved(text), generations=3, **options).length == length


@pytest.mark.parametrize("slip", ["MILL", "Mill."])
def test_a_slip_in_a_pair_makes_no_further_place(saved, slip):
    with (
        warnings.catch_warnings(action="ignore"),
        pytest.raises(InputError, match=f"'Mill' and '{slip}' may be one place"),
    ):
        antgpu.solve(saved(f"from,to,km\nMill,Quay,3\nQuay,Barn,4\n{slip},Barn,5\n"))


def test_a_first_row_that_joins_nothing_may_be_a_header(saved):
    with pytest.warns(InputWarning), pytest.raises(InputError, match="could be an edge or a header"):
        read_graph(saved("von,nach\na,b\nb,c\n"))


def test_a_polygon_is_left_out_only_if_it_has_places_in_it():
    def with_square(low, high):
        square = {"type": "Polygon", "coordinates": [[[low, low], [low, high], [high, high], [high, low]]]}
        places = {"type": "MultiPoint", "coordinates": [[10, 10], [11, 11]]}
        return {"type": "GeometryCollection", "geometries": [places, square]}

    with pytest.warns(InputWarning, match="left out 1 Polygon"):
        assert len(antgpu.solve(with_square(9, 12)).tour) == 2
    with pytest.raises(InputError, match="feature 1 is a polygon"):
        antgpu.solve(with_square(20, 21))


def test_a_tour_says_which_sections_it_does_not_use(saved):
    with pytest.warns(InputWarning, match="does not use DEMAND_SECTION"):
        assert antgpu.solve(saved(NODES + ONE_LOAD, "two.tsp")).length == 10


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("VEHICLES 1\nCAPACITY 9\n" + NODES + ONE_LOAD, {"available": 1, "capacities": [9]}),
        (NODES + ONE_LOAD + "VEHICLES = 4\n", {"available": 4}),
        ("CAPACITY : 100 6 (kg, pallets)\n" + NODES + TWO_LOADS, {"capacities": [100, 6]}),
        ("DISTANCE 20\nVEHICLES_MAX_DISTANCE 30\n" + NODES, {"most_distance": 20}),
    ],
)
def test_vrplib_keeps_its_rules(text, expected):
    [vehicle] = read_vrplib(text, "two").fleet
    assert {name: getattr(vehicle, name) for name in expected} == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("MIN_ROUTES : 3\n" + NODES, "MIN_ROUTES is not known"),
        ("NAME : a\nSALESMEN 3\n" + NODES, "line 2: 'SALESMEN 3' is not known"),
        ("MAX STOPS : 3\n" + NODES, "line 1: 'MAX STOPS : 3' is not known"),
        ("VEHICLES : 1\n" + NODES + "DISTANCE_SECTION\n1 5\n", "DISTANCE_SECTION states a rule"),
        ("CAPACITY : 100\n" + NODES + TWO_LOADS, "2 numbers, one for each load"),
        ("CAPACITY : 100 6\n" + NODES + ONE_LOAD, "must be a number, not '100 6'"),
        ("CAPACITY : 9\nCAPACITY : 5\n" + NODES + ONE_LOAD, "line 2: CAPACITY is given twice"),
        (NODES + ONE_LOAD + ONE_LOAD, "a second DEMAND_SECTION"),
        (NODES + "EDGE_WEIGHT_SECTION\n0 9 9 0\n", "both EUC_2D and an EDGE_WEIGHT_SECTION"),
        ("SERVICE_TIME : 5\n" + NODES + "SERVICE_TIME_SECTION\n1 0\n2 1\n", "remove one"),
    ],
)
def test_vrplib_drops_no_rule(text, message):
    with pytest.raises(InputError, match=message):
        read_vrplib(text, "two")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("3\t40\t1\n0 30 30 0 0 500 0 0 0\n1 41 52 12 0 300 10 0 2\n", "task 1 has no partner"),
        ("2 2 2 2\n0 40\n0 40\n1 41 52 0 12 1 2 1 2\n2 15 20 0 0 0 0\n3 45 35 0 0 0 0\n", "cut off"),
        ("1 2 1 2\n0 40\n0 40\n0 15 20 0 0 0 0\n1 41 52 0 12 1 2 1 2\n", "Cordeau's PVRP"),
        ('{"vehicles": [{"id": 1}],\n "jobs": []}', "no jobs"),
        ('{"vehicles": [{"id": 1}],\n "jobs": [', "no valid JSON"),
    ],
)
def test_other_programs_formats_are_told_by_their_content(saved, text, cause):
    with pytest.raises(InputError, match=cause):
        antgpu.dispatch(saved(text, "problem"))


def test_tables_pass_for_no_other_format(saved):
    for text in RECTANGLE, LINE.replace(",", " "), NODES, '{"type": "Point"}', "{", "\n":
        assert read_numeric_format(saved(text), "utf-8") is None


def test_a_name_of_only_punctuation_does_not_choose_a_column_with_no_name(saved):
    path = saved("source,target,,length\na,b,7,1\nb,c,8,2\n")
    with pytest.raises(InputError, match="there is no column '%'"):
        read_graph(path, weight="%")
