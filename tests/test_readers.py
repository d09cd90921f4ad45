"""Files as people save them give the same graph, or one line that names the cause."""

import csv
import io
import warnings

import networkx as nx
import numpy as np
import pytest
from helpers import quick
from hypothesis import given
from hypothesis import strategies as st

from antgpu import Foraging, InputError, InputWarning, read_graph
from antgpu.io import files
from antgpu.io.graphml_writer import write_graphml
from antgpu.problems.evolve import Evolve
from antgpu.runs import scenario
from antgpu.runs.scenario import BUNDLED, overridden

EDGES = {("0001", "0E0"): 1.5, ("0E0", "São Paulo"): 1250.0, ("São Paulo", "1"): 0.25}
GRAPHML = """<?xml version="1.0"?><graphml xmlns="http://graphml.graphdrawing.org/xmlns">
<key id="d0" for="edge" attr.name="length" attr.type="string"><default>7</default></key>
<key id="d1" for="edge" attr.name="geometry" attr.type="string"/><key id="c" for="graph" attr.name="crs"/>
<key id="x" for="node" attr.name="x"/><key id="y" for="node" attr.name="y"/><graph edgedefault="directed">
<node id="01"><data key="x">1</data><data key="y">50</data></node>
<node id="2"><data key="x">2</data><data key="y">51</data></node>
<edge source="01" target="2" id="0"><data key="d0">9.5</data></edge>
<edge source="01" target="2" id="1"><data key="d0">3.5</data>
<data key="d1">LINESTRING (1 50, 1 51, 2 51)</data></edge>
<edge source="2" target="01" id="0"/><data key="c">epsg:4326</data></graph></graphml>"""
DIMACS = "c a comment\np sp 4 2\na 3 1 10\na 1 2 2.5\n"
SAMPLES = {"g.csv": "from,to,length\na,b,1.5\nb,c,2\n", "g.graphml": GRAPHML, "g.gr": DIMACS}
SCENARIO = 'colonies = 10\ndead-end = "stop"\nmutation = 0.5\nfood = [3, "4"]\nnest_at = [0.5, 0.5]\n'


def read_scenario(path):
    return scenario.read_scenario(path, Evolve())


def arcs_of(network):
    arcs = zip(network.tail, network.head, network.length.tolist(), strict=True)
    return {(network.nodes[u], network.nodes[v]): length for u, v, length in arcs}


@pytest.fixture
def saved(tmp_path):
    def save(content, name="g.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


@pytest.mark.filterwarnings("ignore:line 1 is read as a title")
@given(
    delimiter=st.sampled_from(",;\t"),
    header=st.sampled_from(
        [
            None,
            ("source", "target", "length"),
            (" FROM ", "To", "Distance (km)"),
            ("node1", "node2", "weight"),
        ]
    ),
    title=st.sampled_from(["", "Roads", "Roads, 2024 edition"]),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    flags=st.sets(
        st.sampled_from(
            ["bom", "decimal comma", "blank rows", "extra column", "reordered", "margin", "grouped"]
        )
    ),
)
def test_an_edge_list_however_it_is_saved(saved, delimiter, header, title, newline, quoting, flags):
    def number(value):
        text = f"{value:,}" if "grouped" in flags else str(value)
        return text.translate(str.maketrans(".,", ",.")) if "decimal comma" in flags else text

    rows = [list(header)] if header else []
    rows += [[u, v, number(length)] for (u, v), length in EDGES.items()]
    if "extra column" in flags:
        rows = [[*row, "note; with, marks"] for row in rows]
    if "reordered" in flags and header:
        rows = [[row[2], row[0], row[1], *row[3:]] for row in rows]
    if "margin" in flags:
        rows = [["", *row] for row in rows]
    if "blank rows" in flags:
        rows = [[], *rows[:2], [""] * 3, *rows[2:], []]
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator=newline, quoting=quoting).writerows(
        [[title]] * bool(title) + rows
    )
    network = read_graph(saved("\ufeff" * ("bom" in flags) + text.getvalue()), directed=True)
    assert arcs_of(network) == EDGES
    assert network.nodes == ["0001", "0E0", "São Paulo", "1"]


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("sep=;\nu;v;len\na;b;1,5\n", {}),
        ("# roads\na b 1.5\n", {}),
        ("source,target,length,cost\na,b,9,1.5\n", {"weight": "Cost"}),
        ("source,target,length,2024\na,b,1.5,9\n", {}),
        ("0,1,2\na,b,1.5\n", {}),
        ("a b 2\n# a comment\nb a 1.5\n", {}),
        ("a,b,9,1.5\n", {"weight": "4"}),
        ('source,target,length\na,b,"1,500"\n', {"decimal": "comma"}),
        ("source;target;length\na;b;1,500\n", {}),
        ("source,target,length\na,b,1.5\n".encode("utf-16"), {"encoding": "utf-16"}),
    ],
)
@pytest.mark.filterwarnings("ignore:line . is read as an edge", "ignore:the column .2. is taken")
def test_other_edge_lists(saved, text, options):
    assert arcs_of(read_graph(saved(text), **options)) == {("a", "b"): 1.5, ("b", "a"): 1.5}


def test_guesses_are_announced(saved):
    assert read_graph(saved("origem,destino,minutes\na,b,3\n")).nodes == ["a", "b"]
    with pytest.warns(InputWarning, match="each counts as 1"):
        read_graph(saved("source,target\na,b\n"))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("g.csv", "", "empty"),
        ("g.csv", "\n \n", "empty"),
        ("g.csv", "source,target,length\n", "no edges"),
        ("g.csv", "source,target,length\na,b,1\nb,c,-2\n", "line 3: the length is negative"),
        ("g.csv", "source,target,length\na,b,1\nb,c\n", "line 3: the length is missing"),
        ("g.csv", "source,target,length\na,b,1\nb", "line 3: .*cut off"),
        ("g.csv", "source,target,length\na,b,inf\n", "line 2: the length is 'inf', not a number"),
        ("g.csv", "a,b,n/a\nb,c,1\n", "line 1: the length is 'n/a'"),
        ("g.csv", 'source,target,length\na,"b,1\n', "line 2: a quote"),
        ("g.csv", "source,target,length\na,b,1,5\n", "line 2: 4 cells"),
        ("g.csv", 'source,target,length\na,b,"1,234"\n', "line 2: .*decimal="),
        ("g.csv", "source;target;length\na;b;1.234\nb;c;850\n", "line 2: .*decimal="),
        ("g.csv", "source,target,length,cost\na,b,1,2\n", "'length' or 'cost': choose with weight="),
        ("g.csv", "target,length\na,2\n", "call them source and target"),
        ("g.csv", "edge_id,parent,child\n1,a,b\n2,b,c\n", "call them source and target"),
        ("g.csv", "0,1,4\n1,0,2\n4,2,0\n", "looks like a matrix"),
        ("g.edgelist", "a b {'weight': 2}\n", "write_weighted_edgelist"),
        ("g.csv", "id,p,q,size\n1,a,b,2\n", "call them source and target"),
        ("g.csv", "source,target,length\né,b,1\n".encode("cp1252"), "encoding="),
        ("g.xlsx", b"PK\x03\x04....", "workbook is damaged"),
        ("g.json", "{}", "cannot read .json"),
        ("g.gr", DIMACS[:-10], "promises 2 arcs, but there are 1; is the file cut off"),
        ("g.gr", DIMACS[:-4], "line 4: .*cut off"),
        ("g.gr", "p sp 2 1\na 1 3 1\n", "line 2: .*leaves the nodes"),
        ("g.gr", "p sp 9999999999 1\n", "at most 5,000,000 nodes"),
        ("g.graphml", GRAPHML[:-40], "line 10: the XML is cut off"),
        ("g.graphml", GRAPHML.replace("9.5", "-1"), "from '01' to '2' is negative"),
        ("g.graphml", GRAPHML.replace("<default>7</default>", ""), "from '2' to '01' is missing"),
    ],
)
def test_faults_are_named(saved, name, content, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read_graph(saved(content, name))


def test_a_file_past_the_limit_is_refused_unread(saved, monkeypatch):
    monkeypatch.setattr(files, "LARGEST_INPUT", 10)
    with pytest.raises(InputError, match="the limit is"):
        read_graph(saved(SAMPLES["g.csv"]))


@pytest.mark.parametrize("name", [*SAMPLES, "s.toml"])
@given(data=st.data())
def test_a_mangled_file_never_gives_a_traceback(saved, name, data):
    content = SAMPLES.get(name, SCENARIO).encode()
    start = data.draw(st.integers(0, len(content)))
    noise = data.draw(st.binary(max_size=3) | st.text(',;"\n\t-.e9<>&[]= ', max_size=4).map(str.encode))
    path = saved(
        content[:start] + noise + content[start + data.draw(st.sampled_from([0, 1, 5, 999])) :], name
    )
    with warnings.catch_warnings(action="ignore", category=InputWarning):
        try:
            read = read_scenario(path) if name == "s.toml" else read_graph(path)
        except InputError as error:
            assert str(error).startswith(str(path))
        else:
            assert isinstance(read, dict) or np.isfinite(read.length).all()


@pytest.mark.parametrize("name", ["g.graphml", "g.gr", "s.toml"])
@given(bom=st.booleans(), newline=st.sampled_from(["\r\n", "\n\n", " \n"]))
def test_marks_and_line_ends_change_nothing(saved, name, bom, newline):
    read = read_scenario if name == "s.toml" else lambda path: arcs_of(read_graph(path))
    text = SAMPLES.get(name, SCENARIO)
    assert read(saved(text, name)) == read(saved("\ufeff" * bom + text.replace("\n", newline), name))


def test_graphml_as_osmnx_saves_it(saved):
    network = read_graph(saved(GRAPHML, "g.graphml"))
    assert arcs_of(network) == {("01", "2"): 3.5, ("2", "01"): 7}
    assert network.geographic and network.shape_of(0).tolist() == [[1, 50], [1, 51], [2, 51]]


def test_dimacs_nodes_go_by_first_appearance(saved):
    network = read_graph(saved(DIMACS, "g.gr"))
    assert (network.nodes, arcs_of(network)) == (["3", "1", "2", "4"], {("3", "1"): 10, ("1", "2"): 2.5})


@given(st.lists(st.text(max_size=4) | st.integers(0, 3), min_size=3, max_size=6, unique=True), st.booleans())
@pytest.mark.slow
def test_graphml_round_trip(tmp_path, nodes, directed):
    graph = nx.cycle_graph(nodes, nx.DiGraph if directed else nx.Graph)
    nx.set_edge_attributes(graph, {edge: (i + 1) / 7 for i, edge in enumerate(graph.edges)}, "length")
    problem, path = Foraging(graph, nodes[0], [nodes[2]]), tmp_path / "g.graphml"
    with path.open("w", encoding="utf-8", newline="") as file:
        write_graphml(file, problem.network, {0: "nest", 2: "food"})
    assert (
        Foraging(read_graph(path)).identity()
        == Foraging(nx.read_graphml(path)).identity()
        == problem.identity()
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("colonis = 3", "unknown option 'colonis'; did you mean 'colonies'"),
        ("[run]\ncolonies = 3", r"not under \[run\]"),
        ("colonies = true", "colonies cannot be true"),
        ("colonies = 2.5", "colonies must be an integer"),
        ("mutation = nan", "mutation must be a finite number"),
        ('objective = "speed"', "'steps', 'coverage' or 'harvest'"),
        ("colonies = ", "not valid TOML"),
    ],
)
def test_scenario_faults_are_named(saved, text, message):
    with pytest.raises(InputError, match=f"s.toml: .*{message}"):
        read_scenario(saved(text, "s.toml"))


def test_flags_override_a_scenario_and_set_aside_what_they_replace():
    riverside = read_scenario(BUNDLED / "riverside.toml")
    table1 = read_scenario(BUNDLED / "table1.toml")

    def problem(options, **flags):
        return Foraging.from_options(overridden(options, flags, Evolve()))

    assert problem(riverside).nest == "anthill"
    assert len(problem(riverside, nodes=30).network.nodes) == 30
    assert problem(table1, graph=riverside["graph"]).rules.dead_end == "backtrack"
    assert problem(table1, food=["3"]).foods == [3]


@pytest.mark.parametrize(
    ("name", "nodes", "arcs"),
    [("piedmont.graphml", 628, 1663), ("rome99.gr", 3353, 8859), ("edgelist_sleeping_giant.csv", 78, 262)],
)
def test_public_graphs_beat_the_baselines(data, name, nodes, arcs):
    network = read_graph(data / "graphs" / name)
    assert (len(network.nodes), len(network.head)) == (nodes, arcs)
    result = quick(Foraging(network), colonies=300, generations=10, final_trials=300)
    assert result.champion.interval[1] < min(baseline.interval[0] for baseline in result.baselines.values())
