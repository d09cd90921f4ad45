"""What `solve` reads and writes."""

import csv
import itertools
import json
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import antgpu
from antgpu import InputError, InputWarning
from antgpu.places.options import Columns
from antgpu.places.readers.files import read_places
from antgpu.places.readers.tsplib import AXES

MATRIX = np.array([[0, 1, 2, 3], [1, 0, 4, 5], [2, 4, 0, 6], [3, 5, 6, 0]])
LAYOUTS = {
    "FULL_MATRIX": "9999 1 2 3 1 -1 4\n5 2 4 0 6 3 5 6 77",
    "UPPER_ROW": "1 2 3 4 5 6",
    "LOWER_ROW": "1 2 4 3 5 6",
    "UPPER_DIAG_ROW": "0 1 2 3 0 4 5 0 6 0",
    "LOWER_DIAG_ROW": "0 1 0 2 4 0 3 5 6 0",
    "UPPER_COL": "1 2 4 3 5 6",
    "LOWER_COL": "1 2 3 4 5 6",
    "UPPER_DIAG_COL": "0 1 0 2 4 0 3 5 6 0",
    "LOWER_DIAG_COL": "0 1 2 3 0 4 5 0 6 0",
}
SQUARE = "NAME: s\nTYPE: TSP (a remark)\nDIMENSION: 4\nEDGE_WEIGHT_TYPE: EUC_2D\n"
SQUARE += "NODE_COORD_SECTION\n1 0 0\n2 0 10\n3 10 10\n4 10 0\n"
PLACES = "name,lat,lon,note\n0E0,48.137,11.575,=1+1\n0001,-33.868,151.209,-5\n"
PLACES += "$x^$,21.306,-157.858,\nLima,-12.046,-77.043,a\n"
LABELLED = ",a,b,c\na,0,1.5,inf\nb,2,0,3\nc,4,5,0\n"


@pytest.fixture
def read(tmp_path):
    def save_and_read(text, name="p.csv", **columns):
        (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return read_places(tmp_path / name, Columns(**columns))

    return save_and_read


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_even_before_its_type_line(read, layout):
    text = f"DIMENSION : 4\nEDGE_WEIGHT_SECTION\n{LAYOUTS[layout]}\n"
    text += f"EDGE_WEIGHT_TYPE: EXPLICIT\nEDGE_WEIGHT_FORMAT: {layout} \n"
    assert read(text, "p.tsp").values.tolist() == MATRIX.tolist()


@pytest.mark.parametrize(
    ("kind", "first", "second", "length"),
    [
        ("EUC_2D", "0 0", "2.5 0", 3),
        ("EUC_3D", "0 0 0", "2 3 6", 7),
        ("CEIL_2D", "0 0", "1 1", 2),
        ("MAN_2D", "0 0", "1.25 -3.25", 5),
        ("MAN_3D", "0 0 0", "1 2 3", 6),
        ("MAX_2D", "0 0", "1 -3.5", 4),
        ("MAX_3D", "0 0 0", "1 2 3", 3),
        ("ATT", "0 0", "10 0", 4),
        ("GEO", "0 -0.59", "0 0.59", 219),  # 118 minutes of the equator; rounding the degrees would give 71
        ("EXACT_2D", "0 0", "1.5 2", 2.5),
        ("EXACT_3D", "0 0 0", "1 1.5 3", 3.5),
        ("FLOOR_2D", "0 0", "2.9 0", 2),
        ("FLOOR_3D", "0 0 0", "1 1 2.4", 2),
        ("CEIL_3D", "0 0 0", "1 1 1.5", 3),
        ("TOR_2D\nGRID_SIZE: 100", "1 2", "98 98", 5),
        ("TOR_3D", "1 2 0", "999999 999999 6", 7),
        ("GEOM", "0 0", "0 1", 111_324),  # a degree of a sphere of 6,378,388 m
        ("GEO_MEEUS", "48.50 2.20", "38.55 -77.04", 6182),  # Paris to Washington, after Meeus
        ("GEOM_MEEUS", "0 0", "0 1", 111_319),  # a degree of the WGS 84 equator
        ("XRAY1", "359 0 0", "1 1.5 0", 200),
        ("XRAY2", "359 0 0", "1 3 0", 200),
    ],
)
def test_every_weight_type(tmp_path, kind, first, second, length):
    (tmp_path / "p.tsp").write_text(
        f"DIMENSION: 2\nEDGE_WEIGHT_TYPE: {kind}\nNODE_COORD_SECTION\n1 {first}\n2 {second}\nEOF"
    )
    assert antgpu.solve(tmp_path / "p.tsp").length == 2 * length


@pytest.mark.parametrize("kind", AXES)
def test_the_search_measures_as_the_weight_type_does(tmp_path, kind):
    points = np.random.default_rng(0).uniform(0, 80, (30, AXES[kind])).round(2)
    lines = (" ".join(map(str, [node, *point])) for node, point in enumerate(points, 1))
    head = f"DIMENSION: 30\nGRID_SIZE: 80\nEDGE_WEIGHT_TYPE: {kind}\nNODE_COORD_SECTION\n"
    (tmp_path / "p.tsp").write_text(head + "\n".join(lines))
    tour = antgpu.solve(tmp_path / "p.tsp", generations=4)
    assert tour.history["best"][-1] == pytest.approx(tour.length, rel=1e-9)


@pytest.mark.parametrize(
    "extra",
    [
        "FIXED_EDGES_SECTION\n1 3\n-1\n",
        "FIXED_EDGES :\n1 3\n-1\n",
        "EDGE_DATA_FORMAT: EDGE_LIST\nEDGE_DATA_SECTION\n1 3\n3 2\n2 4\n4 1\n-1\n",
        "EDGE_DATA_FORMAT: ADJ_LIST\nEDGE_DATA_SECTION\n1 3 4 -1\n2 3 4 -1\n-1\n",
    ],
)
def test_fixed_and_listed_edges(tmp_path, extra):
    (tmp_path / "p.tsp").write_text(SQUARE + extra)
    assert antgpu.solve(tmp_path / "p.tsp", generations=5).length == 48


@given(
    delimiter=st.sampled_from(",;\t"),
    names=st.sampled_from(
        [("Name", "Lat", "Lon"), (" ID", "LATITUDE (°)", "Lng "), ("city", "stop_lat", "stop_lon")]
    ),
    order=st.permutations(range(3)),
    flags=st.sets(st.sampled_from(["bom", "title", "decimal comma", "blank rows", "crlf"])),
)
def test_places_however_they_are_saved(read, delimiter, names, order, flags):
    rows = [names, ("0E0", "48.137", "11.575"), ("0001", "-33.868", "151.209"), ("007", "1.5", "2")]
    mark = "," if "decimal comma" in flags else "."
    lines = [delimiter.join(f'"{row[column].replace(".", mark)}"' for column in order) for row in rows]
    lines = (
        ["Deliveries, Monday"] * ("title" in flags)
        + lines[:2]
        + [delimiter * 2] * ("blank rows" in flags)
        + lines[2:]
    )
    places = read("\ufeff" * ("bom" in flags) + ("\r\n" if "crlf" in flags else "\n").join(lines))
    assert (places.ids, places.unit) == (["0E0", "0001", "007"], "km")
    assert places.values.tolist() == [[48.137, 11.575], [-33.868, 151.209], [1.5, 2]]


@pytest.mark.parametrize(
    ("text", "columns", "ids", "metric"),
    [
        ("x,y\n1,2\n3,4\n", {}, [1, 2], "plane"),
        ("id,X,Y\n7,1,2\n9,3,4\n", {}, ["7", "9"], "plane"),
        ("name,lat,lon,2024\nq,1,2,5\nr,3,4,6\n", {}, ["q", "r"], "globe"),
        ("a,b,c\nq,1,2\nr,3,4\n", {"lat": "b", "lon": "C", "id": "a"}, ["q", "r"], "globe"),
        ("q,1,2\nr,3,4\n", {"lat": "2", "lon": "3"}, ["q", "r"], "globe"),
    ],
)
def test_other_tables_of_places(read, text, columns, ids, metric):
    places = read(text, **columns)
    assert (list(places.ids), places.metric, places.values.tolist()) == (ids, metric, [[1, 2], [3, 4]])


def test_guesses_about_places_are_announced(read):
    with pytest.warns(InputWarning, match="read as x and y"):
        assert read("1,2\n3,4\n5,6\n").values.shape == (3, 2)
    with pytest.warns(InputWarning, match="'a' is empty or repeated"):
        assert list(read("name,x,y\na,1,2\na,3,4\nb,0,0\n").ids) == [1, 2, 3]


@pytest.mark.filterwarnings("ignore:the first row and column")
@given(
    labels=st.sampled_from([None, ("a", "b", "x", "y"), ("1", "2", "3", "4"), ("0", "1", "2", "3")]),
    sides=st.sampled_from(["above", "side", "both"]),
    corner=st.sampled_from(["", "from/to"]),
    diagonal=st.sampled_from(["0", "", "inf", "-"]),
    half=st.sampled_from(["both", "upper", "lower"]),
    flags=st.sets(st.sampled_from(["title", "semicolons", "packed"])),
)
def test_a_matrix_however_it_is_saved(read, monkeypatch, labels, sides, corner, diagonal, half, flags):
    for module in "table", "delimited":
        monkeypatch.setattr(f"antgpu.io.tabular.{module}.WIDE", 2 if "packed" in flags else 100)
    delimiter, mark = ";," if "semicolons" in flags else ",."
    diagonal, sides = diagonal if half == "both" else "0", sides if labels and labels[0] == "a" else "both"
    shown = {"both": np.ones((4, 4)), "upper": np.triu(np.ones((4, 4))), "lower": np.tril(np.ones((4, 4)))}[
        half
    ]
    rows = [
        [diagonal if a == b else f"{MATRIX[a, b]}{mark}5" * int(shown[a, b]) for b in range(4)]
        for a in range(4)
    ]
    if labels and sides != "above":
        rows = [[label, *row] for label, row in zip(labels, rows, strict=True)]
    if labels and sides != "side":
        rows = [[corner] * (sides == "both") + list(labels), *rows]
    places = read("Distances in km\n" * ("title" in flags) + "\n".join(map(delimiter.join, rows)))
    assert list(places.ids) == list(labels or range(1, 5))
    assert places.values.tolist() == (MATRIX + 0.5 - 0.5 * np.eye(4)).tolist()


@pytest.mark.parametrize(
    ("text", "message", "places"),
    [
        ("1,10,20\n2,30,40\n3,50,10\n", "read as x and y", 3),
        ("Towns\n45,4\n43,7\n1,2\n", "line 1 is read as a title", 3),
    ],
)
def test_doubtful_tables_are_announced(read, text, message, places):
    with pytest.warns(InputWarning) as warned:
        assert len(read(text).ids) == places
    assert any(message in str(warning.message) for warning in warned)


@pytest.mark.parametrize(
    "text",
    ["7,0,1,2\n8,1,0,3\n9,2,3,0\n", "7,8,9\n0,1,2\n1,0,3\n2,3,0\n", ",V1,V2,V3\n7,0,1,2\n8,1,0,3\n9,2,3,0\n"],
)
def test_numbers_as_labels(read, text):
    places = read(text)
    assert (places.ids, places.values.tolist()) == (["7", "8", "9"], [[0, 1, 2], [1, 0, 3], [2, 3, 0]])


def test_a_matrixs_columns_go_by_their_labels(read):
    expected = [[0, 1.5, np.inf], [2, 0, 3], [4, 5, 0]]
    assert (
        read(LABELLED).values.tolist()
        == read(",c,a,b\na,inf,0,1.5\nb,3,2,0\nc,0,4,5\n").values.tolist()
        == expected
    )


def test_numpy_files(tmp_path):
    np.save(tmp_path / "m.npy", MATRIX)
    np.save(tmp_path / "p.npy", [(0, 0), (3, 4), (3, 0)])
    assert [antgpu.solve(tmp_path / name, generations=3).length for name in ("m.npy", "p.npy")] == [14, 12]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("p.vrp", "x", "vehicle routing problem"),
        ("p.tsp", SQUARE.replace("TYPE: TSP", "TYPE: SOP"), "sequential ordering"),
        ("p.tsp", SQUARE[:-7], "9 numbers, not 12; is the file cut off"),
        ("p.tsp", SQUARE.replace("2 0 10", "2 0 ten"), "line 7: 'ten' is not a number"),
        ("p.tsp", SQUARE.replace("2 0 10", "1 0 10"), "a node number of its own"),
        ("p.tsp", SQUARE.replace("EUC_2D", "SPECIAL"), "SPECIAL must be EXPLICIT or one of"),
        ("p.tsp", "DIMENSION: 99999\nEDGE_WEIGHT_TYPE: EXPLICIT\n", "the limit is 5,000"),
        ("p.csv", LABELLED.replace("3", "NaN"), "line 3: the distance in row 'b', column 'c' is 'NaN'"),
        ("p.csv", LABELLED.replace("3", ""), "row 'b', column 'c' is missing"),
        ("p.csv", LABELLED.replace("\nc", "\nd"), "'d' has no column"),
        ("p.csv", LABELLED[:-8], "not square"),
        ("p.csv", "0,1,2,3\n1,0,4,5\n2,4,0,6\n", "no square matrix"),
        ("p.csv", PLACES.replace("21.306", ""), "line 4: the latitude is missing"),
        ("p.csv", PLACES.replace("lat,lon", "lon,lat"), "swapped"),
        ("p.csv", "lat,latitude,lon\n1,2,3\n", "choose with lat="),
        ("p.csv", "5\n9,3\n4,8,6\n", "needs its diagonal"),
        ("p.csv", ",5,9,4\n,,3,8\n,,,6\n,,,\n", "needs its diagonal"),
        ("p.csv", "A\nB,5\nC,9,3\nD,4,8,6\n", "needs its diagonal"),
        ("p.csv", "x,y\n", "no places"),
        ("p.npy", "text", "not a whole NumPy array"),
    ],
)
def test_faults_are_named(read, name, text, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read(text, name)


@pytest.mark.parametrize(
    ("name", "sample"),
    [("p.tsp", SQUARE), ("p.csv", PLACES), ("m.csv", LABELLED)],
    ids=["tsp", "places", "matrix"],
)
@given(data=st.data())
def test_a_mangled_file_never_gives_a_traceback(read, name, sample, data):
    start = data.draw(st.integers(0, len(sample)))
    noise = data.draw(st.text(',;:"\n\t-.e9n ', max_size=4))
    with warnings.catch_warnings(action="ignore", category=InputWarning):
        try:
            places = read(
                sample[:start] + noise + sample[start + data.draw(st.sampled_from([0, 1, 5, 999])) :], name
            )
        except InputError as error:
            assert name in str(error)
        else:
            assert len(places.ids) == len(places.values) and not np.isnan(places.values).any()


def test_solve_writes_the_tour_in_every_form(cli):
    Path("p.csv").write_text(PLACES)
    done = cli("solve", "p.csv", "--generations", 5, "--start", "Lima", "--optimum", 40_000, "--out", "o")
    summary = json.loads(Path("o/summary.json").read_text())
    assert (
        "not road distances" in done.stdout and f"{summary['length'] / 40_000 - 1:.3%} above" in done.stdout
    )
    table = pd.read_csv("o/tour.csv", dtype={"name": str, "note": str})
    assert list(table) == ["stop", "name", "lat", "lon", "note", "leg", "total"]
    assert table["name"].tolist() == [*summary["tour"], "Lima"] and {"'=1+1", "-5"} <= set(table["note"])
    assert table["total"].iloc[-1] == pytest.approx(table["leg"].sum()) == summary["length"]
    line, *stops = json.loads(Path("o/tour.geojson").read_text())["features"]
    assert stops[0]["geometry"]["coordinates"] == [-77.043, -12.046] and len(stops) == 4
    assert all(
        abs(a[0] - b[0]) <= 180
        for part in line["geometry"]["coordinates"]
        for a, b in itertools.pairwise(part)
    )
    assert Path("o/tour.tour").read_text().split("TOUR_SECTION")[1].split()[::4] == ["4", "-1"]
    assert Path("o/tour.png").exists() and Path("o/convergence.png").exists()
    assert "never overwritten" in cli("solve", "islands", "--out", "o").stderr


@pytest.mark.parametrize("text", ["0\n", "0,1\n2,0\n", LABELLED, "x,y\n1,1\n", "x,y\n" + "1,1\n" * 5])
def test_degenerate_inputs_can_be_drawn(cli, text):
    Path("p.csv").write_text(text)
    done = cli("solve", "p.csv", "--generations", 2, "--json")
    assert done.returncode == 0 and "Warning" not in done.stderr
    assert json.loads(done.stdout)["tour"][0] in (1, "a")


def optima(data):
    with (data / "optima.csv").open() as file:
        return {
            data / row["file"]: int(float(row["best_known"]))
            for row in csv.DictReader(file)
            if "tsp" in row["file"]
        }


def test_each_published_tour_scores_its_optimum(data):
    checked = 0
    for path, optimum in optima(data).items():
        places = read_places(path, Columns())
        if path.with_suffix(".opt.tour").exists():
            numbers = (
                path.with_suffix(".opt.tour").read_text().split("TOUR_SECTION")[1].split("-1")[0].split()
            )
            order = np.array(numbers, int) - 1
            assert places.lengths(order, np.roll(order, -1)).sum() == optimum, path
            checked += 1
    assert checked == len(list(data.glob("tsplib/*.opt.tour"))) > 10


@pytest.mark.slow
def test_small_public_instances_reach_their_optima(data):
    for path, optimum in optima(data).items():
        if len(read_places(path, Columns()).ids) <= 200:
            assert antgpu.solve(path, generations=60, backend="cpu").length == optimum, path


def test_linhp318_closes_its_path_with_its_fixed_edge(data):
    assert antgpu.solve(data / "tsplib/linhp318.tsp", generations=120, backend="cpu").length == 45214
    assert (
        antgpu.solve(data / "tsplib/lin318.tsp", generations=120, backend="cpu", start=1, end=214).length
        == 41345
    )


def test_a_first_place_with_no_coordinates_is_no_title(read):
    with pytest.raises(InputError, match="a place with no coordinates") as raised:
        read("Paris,,\nLyon,45,4\nNice,43,7\nMetz,49,6\n")
    assert raised.value.line == 1
