"""The files that the recorded commands read. They are stored with the release, in `inputs`."""

import re
import shutil
from pathlib import Path

import networkx as nx
import numpy as np

DOCS = Path(__file__).parents[2] / "docs"

LEVEL = """\
type octile
height 6
width 10
map
..........
..@@@@....
.....@..@.
.....@..@.
..@.....@.
..........
"""
# Its windows decide the order of the stops, and leave hours to spare.
DELIVERIES = """\
name,lat,lon,weight (kg),opens,closes,service (min),note
Depot,52.300,-30.500,,7:00,20:00,,
Mill,52.352,-30.431,240,8:00,11:00,15,gate 2
School,52.331,-30.585,120,,11:00,10,
Harbour,52.251,-30.449,310,,,20,call ahead
Clinic,52.274,-30.561,60,14:00,17:00,5,
Quarry,52.389,-30.520,600,,,30,
Dairy,52.356,-30.440,150,14:00,17:00,10,
Chapel,52.270,-30.550,90,8:00,11:00,10,
Market,52.310,-30.470,200,,,15,
"""
FLEET = """\
name,count,weight (kg),fixed cost,cost per km
Van,3,500,40,0.5
Lorry,1,900,90,1.1
"""
SIMULATE = """\
import sys

print("working")
print((float(sys.argv[1]) - 0.01) ** 2 + abs(int(sys.argv[2]) - 3))
"""
FUNCTION_STUDY = """\
function = "model.py:misfit"
constraints = ["model.py:size_limit"]
args = [3]
algorithm = "ga"
population = 8
evaluations = 48
x0 = { rate = 0.5, layers = 2, kernel = "poly" }

[space]
rate = { low = 1e-5, high = 1, log = true }
layers = { low = 1, high = 8, integer = true }
kernel = { choices = ["rbf", "poly"] }
"""
COMMAND_STUDY = """\
command = ["python3", "simulate.py", "{rate}", "{layers}"]
timeout = 60
algorithm = "de"
population = 4
evaluations = 8

[space]
rate = { low = 1e-5, high = 1, log = true }
layers = { low = 1, high = 8, integer = true }
"""
FRONT_STUDY = """\
function = "model.py:two_bowls"
objectives = 2
population = 8
evaluations = 48
space = [{ low = -2, high = 2 }, { low = -2, high = 2 }, { low = -2, high = 2 }]
"""


def _text(*lines):
    return "\n".join(lines) + "\n"


def _ring():
    edges = [f"n{node},n{(node + step) % 20},{1 + node % 3}" for node in range(20) for step in (1, 4)]
    return _text("source,target,length", *edges)


def _points(rng, count):
    rows = [f"p{row},{x},{y}" for row, (x, y) in enumerate(rng.integers(1000, size=(count, 2)))]
    return _text("name,x,y", *rows)


def _globe(rng):
    rows = [f"p{row},{lat:.3f},{lon:.3f}" for row, (lat, lon) in enumerate(rng.uniform(-60, 60, (16, 2)))]
    return _text("name,lat,lon", *rows)


def _matrix(rng, names):
    lengths = rng.integers(1, 99, (len(names), len(names)))
    np.fill_diagonal(lengths, 0)
    rows = [",".join([name, *map(str, row)]) for name, row in zip(names, lengths, strict=True)]
    return _text(",".join(["", *names]), *rows)


def _streets(rng):
    """A grid whose streets have another length in each direction."""
    streets = nx.convert_node_labels_to_integers(nx.grid_2d_graph(4, 4)).to_directed()
    for node, attributes in streets.nodes.items():
        attributes.update(x=100.0 * (node % 4), y=100.0 * (node // 4))
    for attributes in streets.edges.values():
        attributes["length"] = float(rng.integers(100, 200))
    return _text(*nx.generate_graphml(nx.relabel_nodes(streets, "n{}".format)))


def _orders(column, names):
    """The first is the depot."""
    rows = [f"{name},{1 + row % 4}" for row, name in enumerate(names[1:])]
    return _text(f"{column},demand", f"{names[0]},", *rows)


def _vrplib(rng, size):
    header = ["NAME : small", "TYPE : CVRP", f"DIMENSION : {size}", "EDGE_WEIGHT_TYPE : EUC_2D"]
    places = [f"{row} {x} {y}" for row, (x, y) in enumerate(rng.integers(100, size=(size, 2)), 1)]
    demands = [f"{row} {1 + row % 4}" for row in range(2, size + 1)]
    return _text(
        *header,
        "CAPACITY : 10",
        *("NODE_COORD_SECTION", *places),
        *("DEMAND_SECTION", "1 0", *demands),
        *("DEPOT_SECTION", "1", "-1", "EOF"),
    )


def _extensions():
    """The problem and the optimizer that the docs tell their reader to save."""
    page = (DOCS / "guides" / "extending.md").read_text("utf-8")
    return dict(re.findall(r"Save it as\s+`(\S+)`\.\s+```python\n(.*?)```", page, re.DOTALL))


def write_inputs(folder):
    rng = np.random.default_rng(0)
    towns = [f"t{row}" for row in range(12)]
    corners = [f"n{node}" for node in range(0, 16, 2)]
    files = {
        "ring.csv": _ring(),
        "level.map": LEVEL,
        "points.csv": _points(rng, 24),
        "globe.csv": _globe(rng),
        "matrix.csv": _matrix(rng, towns),
        "streets.graphml": _streets(rng),
        "corners.csv": _text("node", *corners),
        "deliveries.csv": DELIVERIES,
        "fleet.csv": FLEET,
        "town-orders.csv": _orders("name", towns),
        "corner-orders.csv": _orders("node", corners),
        "small.vrp": _vrplib(rng, 14),
        "few-points.csv": _points(rng, 9),
        "simulate.py": SIMULATE,
        "function.toml": FUNCTION_STUDY,
        "command.toml": COMMAND_STUDY,
        "front.toml": FRONT_STUDY,
        **_extensions(),
    }
    folder.mkdir()
    for name, text in files.items():
        (folder / name).write_text(text)
    shutil.copy(Path(__file__).with_name("model.py"), folder)
