"""Files that people really have, each with its right answer. The files are in `cases/`."""

import json
import shutil
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import QUICK_FLAGS

import antgpu
from antgpu import Foraging, InputError, InputWarning, read_graph

CASES = Path(__file__).parent / "cases"
NAMES = ["Mill", "Quay", "Barn", "Kiln"]
RECTANGLE = "Mill,0,0\nQuay,3,0\nBarn,3,4\nKiln,0,4\n"
DISTANCES = pd.DataFrame([[0, 3, 5, 4], [3, 0, 4, 5], [5, 4, 0, 3], [4, 5, 3, 0]], NAMES, NAMES)
MARGINS = DISTANCES.assign(All=12).T.assign(All=[12, 12, 12, 12, 48])
TOWNS = pd.DataFrame({"name": NAMES, "lon": [10.7, 10.8, 10.8, 10.7], "lat": [59.9, 59.9, 60.0, 60.0]})


@pytest.fixture
def run(cli):
    shutil.copytree(CASES, ".", dirs_exist_ok=True)
    return lambda line, *more: cli(*line.split(), *more)


def solved(source, **options):
    """The tour, and the text of its warnings."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        tour = antgpu.solve(source, generations=3, **options)
    return tour, "\n".join(str(warning.message) for warning in caught)


@pytest.mark.parametrize(
    ("arguments", "length", "warning"),
    [
        ("totals-row.csv", 140, "totals-row.csv, line 6: the row of totals is left out"),
        ("pivot.csv", 14, "the row of totals is left out"),
        ("pairs.csv --weight km", 14, None),
        ("pairs.csv --weight minutes", 26, None),
        ("zero-corner.csv --labels", 14, None),
        ("zero-corner.csv --no-labels", 214, None),
        ("label-case.csv", 14, None),
        ("two-labels.csv", 14, None),
        ("x-diagonal.csv", 14, None),
        (
            "degrees-as-xy.csv",
            0.447214,
            "look like degrees, but are measured as a flat plane; --lat Y --lon X",
        ),
        ("degrees-as-xy.csv --lat Y --lon X", 31.492, None),
        ("demands.csv", 14, "loads and times are not used ('demand', 'opens', 'closes')"),
        ("exact.tsp", 3.41421, None),
        ("latitude-138.tsp", 949, "138.23, which is no latitude"),
    ],
)
def test_solve_gives_the_right_length(run, monkeypatch, arguments, length, warning):
    monkeypatch.setattr("antgpu.plotting.style.render", lambda *_: None)
    done = run(f"solve {arguments} --generations 3 --json")
    assert json.loads(done.stdout)["length"] == pytest.approx(length, rel=1e-5)
    assert warning in done.stderr if warning else "Warning" not in done.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("solve pairs.csv", "choose with --weight km or --weight minutes"),
        ("solve zero-corner.csv", "give --labels if they name the places, or --no-labels"),
        ("solve mixed-units.csv", "'x (km)' is in km and 'y (m)' is in m"),
        ("solve exact.tsp --sheet 1", "--sheet does not apply"),
        ("evolve --graph end-columns.csv", "give --source upstream --target downstream"),
        (
            "evolve --graph projected.graphml --nest-at 37.828,-122.227",
            "far outside the map, whose units are not",
        ),
    ],
)
def test_what_is_ambiguous_names_its_way_out(run, arguments, message):
    done = run(arguments)
    assert done.returncode == 2 and message in done.stderr


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("float-ids.csv", ["8 nodes", "'2.0' and '2'"]),
        ("repeated-header.csv", ["4 nodes", "header is repeated on line 4"]),
        (
            "end-columns.csv --source upstream --target downstream",
            ["4 nodes, 4 edges, lengths from 'length'"],
        ),
        ("grouped.graphml --nest Mill --food-at 30,40", ["3 nodes", "Nest: Mill. Foods: Barn"]),
        ("projected.graphml --nest-at 568100,4187100", ["Nest: ne"]),
    ],
)
def test_evolve_reads_the_right_graph(run, monkeypatch, arguments, expected):
    monkeypatch.setattr("antgpu.plotting.style.render", lambda *_: None)
    done = run(f"evolve --graph {arguments} --food-count 1", *QUICK_FLAGS)
    assert done.returncode == 0 and all(text in done.stderr for text in expected)


@pytest.mark.parametrize(
    ("text", "length", "warning"),
    [
        ("name,x,y\nTotal,6,8\n" + RECTANGLE, 14, "line 2: the row of totals"),
        ("name,x,y\n" + RECTANGLE + "Average,1.5,2\nGesamt:,,\n", 14, "line 7: the row of totals"),
        ("name,x,y\n" + RECTANGLE + ",6,8\n", 14, "line 6: the row of totals"),
        (
            "name,x,y\nMill,0,0\nQuay,3,0\nSouth Total,3,0\nBarn,3,4\nKiln,0,4\nNorth Total,3,8\n",
            14,
            "line 7",
        ),
        ("name,x,y\n" + RECTANGLE + "Total,0,2\n", 14, "'Total' is not the sum"),
        ("name,x,y\nMill,0,0\nQuay,3,0\nKiln,0,4\nBarn,3,4\n", 14, ""),  # a corner is the sum of the others
        (
            "Stops\nname,x,y\nMill,0,0\nQuay,3,0\n\ufeffStops\nNAME,X,Y\nBarn,3,4\nKiln,0,4\n",
            14,
            "repeated on line 6",
        ),
        ("name,x_km,y [kilometres]\n" + RECTANGLE, 14, ""),
        ("name,x,y\n" + RECTANGLE.replace("Quay", "MILL"), 14, "'Mill' and 'MILL'"),
        (
            "name,x,y\n" + RECTANGLE.replace("Quay", "e\u0301").replace("Barn", "\xe9"),
            14,
            r"'e\u0301' and '\xe9'",
        ),
        ("Sum of km,Column Labels\n" + DISTANCES.assign(Total=12).to_csv(), 14, "column of totals"),
        (DISTANCES.assign(note="a, b").to_csv() + "Sum,12,12,12,12,7\n", 14, "row of totals"),
        (DISTANCES.to_csv().replace("Kiln", "Total"), 14, ""),
        ("origem,destino,km\na,b,1\nb,c,1\na,c,5\nc,a,1\n", 3, ""),
        ("from,to,length\na,b,1\nb,c,1\na,c,5\n", 7, ""),  # as given, not the way round
        ("from,to,length\na,b,1\nb,c,1\nc,d,1\nTotal,,3\n", 6, "some pairs have no row"),
        ("x,y,name\n0,0,a\n3,0,b\n3,4,c\n0,4,d\n6,8,Sub-total\n", 14, "row of totals"),
        ("name,x,y\n" + RECTANGLE + "Yhteensä,6,8\n", None, "is the sum of those above"),
        (
            "name,x,y\na,100,100\nTotal Wine,100.3,100\nb,100.3,100.4\nMean Bean,100,100.4\n,100.1,100.4\n",
            1.4,
            "empty",
        ),
        (MARGINS.to_csv().replace("All", "Yhteensä"), 14, "row of totals"),
        (
            MARGINS.rename_axis(index="from", columns="to").to_csv().replace("from", "to", 1),
            14,
            "row of totals",
        ),
        (DISTANCES.replace(0, 9999).to_csv().replace("Kiln", "Dim Sum"), 14, ""),
        (
            ",to D,to C,to B,to A\nA,4,5,3,0\nB,5,4,0,3\nC,3,0,4,5\nD,0,3,5,4\n",
            None,
            "no column is labelled like a row",
        ),
        ("name,u,v\n" + RECTANGLE, 14, "read as x and y"),
        ("u,v,length\n1,2,3\n2,3,4\n3,1,5\n", 12, ""),
        (
            ",von,nach,km\n0,a,b,3\n1,a,c,4\n2,b,c,5\n".replace("von,nach", "from_site,to_site"),
            None,
            "two ends",
        ),
        ("name,x,y\na,13.40,52.52\nb,11.58,48.14\n", 9.48616, "look like degrees"),
        ("a,b,3\na,c,4\nb,c,5\n", 12, ""),
        ("name,lat,lon,start,end\na,0,0,1,2\nb,0,0,3,4\n", 0, "times are not used"),
    ],
)
def test_other_tables_of_the_same_kinds(tmp_path, text, length, warning):
    (tmp_path / "p.csv").write_text(text, "utf-8")
    if length is None:
        with pytest.raises(InputError, match=warning):
            solved(tmp_path / "p.csv")
        return
    tour, warned = solved(tmp_path / "p.csv")
    assert tour.length == pytest.approx(length, rel=1e-5)
    assert warning in warned if warning else not warned


def test_random_points_are_not_taken_for_degrees(tmp_path):
    for scale in 1, 100, 10_000:
        points = scale * np.random.default_rng(0).random((20, 2))
        pd.DataFrame(points, columns=["x", "y"]).to_csv(tmp_path / "p.csv", index=False)
        assert solved(tmp_path / "p.csv")[1] == ""


@pytest.mark.parametrize("style", [{}, {"sep": ";", "decimal": ","}, {"quoting": 2}, {"sep": " "}])
def test_a_wide_matrix_is_read_exactly(tmp_path, style):
    names = [f"é{place}" for place in range(120)]
    matrix = pd.DataFrame(np.random.default_rng(0).uniform(1, 2000, (120, 120)), names, names)
    matrix.iloc[7, 110] = np.inf
    matrix[names[::-1]].to_csv(tmp_path / "m.csv", index_label="from", **style)
    tour = antgpu.solve(tmp_path / "m.csv", generations=2)
    assert tour.legs == [matrix.loc[pair] for pair in zip(tour.tour, np.roll(tour.tour, -1), strict=True)]


@pytest.mark.parametrize("suffix", ["xlsx", "ods"])
def test_a_workbook_is_read_like_its_csv(tmp_path, suffix):
    edges = pd.DataFrame({"from": [1, 2], "to": [2, "007"], "length": [1.5, 1234.0]})
    path = tmp_path / f"book.{suffix}"
    with pd.ExcelWriter(path) as book:
        TOWNS.to_excel(book, sheet_name="Towns", index=False, startrow=2, startcol=1)
        DISTANCES.to_excel(book, sheet_name="Distances")
        edges.to_excel(book, sheet_name="Roads", index=False)
    TOWNS.to_csv(tmp_path / "towns.csv", index=False)
    tour = solved(path, sheet="Towns")[0]
    assert tour.legs == solved(tmp_path / "towns.csv")[0].legs and sorted(tour.tour) == sorted(NAMES)
    with pytest.raises(InputError, match=r"'Towns', 'Distances', 'Roads' could be meant.* sheet="):
        antgpu.solve(path)
    assert read_graph(path).nodes == ["1", "2", "007"]
    assert solved(path, sheet="distances")[0].length == solved(path, sheet="2")[0].length == 14
    network = read_graph(path, sheet="Roads", directed=True)
    assert (network.nodes, network.length.tolist()) == (["1", "2", "007"], [1.5, 1234])
    with pytest.raises(InputError, match="no sheet 'Road' among Towns, Distances, Roads; did you mean"):
        read_graph(path, sheet="Road")
    path.write_bytes(path.read_bytes()[:900])
    with pytest.raises(InputError, match="workbook is damaged"):
        read_graph(path)


def test_geojson_points_are_places_and_our_own_output_reads_back(tmp_path):
    tour = antgpu.solve(TOWNS, generations=3, out=tmp_path)
    again, warned = solved(tmp_path / "tour.geojson")
    assert (again.tour, again.length, again.unit) == (tour.tour, tour.length, "km")
    assert "left out 1 LineString" in warned
    in_etrs89 = {"type": "MultiPoint", "coordinates": [[10, 50], [11, 51]], "crs": {"name": "EPSG:4258"}}
    assert antgpu.solve(in_etrs89).unit == "km"
    projected = {"type": "MultiPoint", "coordinates": [[0, 0], [300, 400]], "crs": {"name": "EPSG:25832"}}
    assert antgpu.solve(projected).length == 1000


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"type": "Feature", "geometry": null}', "feature 1 has no position"),
        ('{"type": "Point", "coordinates": [1]}', "not GeoJSON"),
        ('{"type": "Point", "coordinates": [10, 120]}', "swapped"),
        ('{"type": "FeatureCollection", "features": []}', "no points"),
        ('{"type":\n', "line 2: the JSON is cut off"),
        ("[1, 2]", "not GeoJSON"),
    ],
)
def test_faulty_geojson_is_named(tmp_path, text, message):
    (tmp_path / "p.geojson").write_text(text)
    with pytest.raises(InputError, match=message):
        antgpu.solve(tmp_path / "p.geojson")


def test_a_dataframe_is_read_like_its_csv_and_keeps_its_own_ids(tmp_path):
    TOWNS.to_csv(tmp_path / "towns.csv", index=False)
    expected = antgpu.solve(tmp_path / "towns.csv", generations=3)
    numbers = TOWNS[["lon", "lat"]]
    for frame, ids in [
        (TOWNS, NAMES),
        (TOWNS.set_index("name"), NAMES),
        (numbers, [0, 1, 2, 3]),
        (numbers.convert_dtypes().add_suffix("_deg"), [0, 1, 2, 3]),
        (numbers.assign(id=[1.0, 2.0, 3.0, 4.0]), [1.0, 2.0, 3.0, 4.0]),
        (numbers.set_axis([5, 6, 8, 9]), [5, 6, 8, 9]),
        (numbers.assign(id=[11, 12, 13, 14]), [11, 12, 13, 14]),
    ]:
        tour = antgpu.solve(frame, generations=3)
        assert (tour.length, tour.unit) == (expected.length, "km")
        assert tour.tour == [ids[NAMES.index(name)] for name in expected.tour]
    assert antgpu.solve(latlon=numbers, generations=3).length == expected.length
    with pytest.raises(InputError, match="the latitude is missing"):
        antgpu.solve(TOWNS.assign(lat=[1, 2, None, 3]))


def test_other_dataframes():
    shuffled = DISTANCES[NAMES[::-1]]
    assert solved(shuffled)[0].tour == NAMES
    assert antgpu.solve(matrix=shuffled, generations=3).tour == [0, 1, 2, 3]
    assert solved(pd.DataFrame({"a": [0, 3], "b": [0, 4]}, index=[7, 9]))[0].tour == [0, 1]
    assert (
        solved(None, matrix=MARGINS)[0].length
        == solved(None, matrix=shuffled.rename(columns=str.lower))[0].length
        == 14
    )
    assert solved(pd.DataFrame({"easting": [0, 3], "northing": [0, 4], "demand": [0, 99]}))[0].length == 10
    assert solved(pd.DataFrame({"start": [1, 1, 2], "end": [2, 3, 3], "length": [3, 4, 5]}))[0].length == 12
    assert "look like degrees" in solved(TOWNS[["lon", "lat"]].add(0.01).set_axis(["x", "y"], axis=1))[1]
    pairs = pd.read_csv(CASES / "pairs.csv")
    assert solved(pairs, weight="minutes")[0].length == 26
    assert read_graph(pd.DataFrame({"u": [1, 2], "v": [2, 3], "length": [1.5, 2]})).nodes == [1, 2, 3]


def test_edge_lists_with_other_headers(tmp_path):
    path = tmp_path / "g.csv"
    path.write_text("source,target,length\na,b,1\nb,c,1\nfrom,to,km\nc,a,1\n")
    with pytest.warns(InputWarning, match="line 4: this row is read as another header"):
        assert read_graph(path).nodes == ["a", "b", "c"]
    path.write_text("pipe,upstream,downstream\np1,a,b\np2,b,c\np3,c,a\n")
    with pytest.raises(InputError, match="source='upstream' target='downstream'"):
        read_graph(path)


def test_a_workbooks_numbers_never_have_thousands(tmp_path):
    pd.DataFrame({"x": [1.234, "30,5"], "y": [0, 0]}).to_excel(tmp_path / "p.xlsx", index=False)
    with pytest.raises(InputError, match="'30,5', not a number with a decimal point"):
        antgpu.solve(tmp_path / "p.xlsx")


def test_foreign_elements_are_not_nodes_and_labels_name_nodes_of_a_flat_yed_file(tmp_path):
    text = (CASES / "grouped.graphml").read_text()
    for group_line in '<node id="n1" yfiles.foldertype="group">', '<graph id="n1:" edgedefault="undirected">':
        text = text.replace(group_line, "")
    foreign = '<y:node id="ghost"/><y:edge source="n0" target="ghost"/><y:graph/>'
    (tmp_path / "g.graphml").write_text(text.replace("</graph>\n    </node>", foreign))
    with pytest.warns(InputWarning, match="no lengths"):
        network = read_graph(tmp_path / "g.graphml")
    assert (network.nodes, network.xy.tolist()) == (["n0", "n1::n0", "n1::n1"], [[0, 0], [30, 0], [30, 40]])
    assert Foraging(network, "Mill", ["Barn"]).foods == ["n1::n1"]
