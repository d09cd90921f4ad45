"""The shape of the code: which way its imports point, and what its parts may name."""

import ast
import re
from collections import defaultdict
from pathlib import Path

import networkx as nx

ROOT = Path(__file__).parents[1]
DOMAINS = {"foraging", "functions", "routing", "agents"}
LAYERS = [
    {
        "collector",
        "context",
        "errors",
        "float_errors",
        "interrupts",
        "kernels",
        "options",
        "progress",
        "signatures",
        "text",
    },
    {"backends"},
    {"io", "plotting"},
    {"engine"},
    {"optimizers"},
    {"runs"},
    {"places"},
    DOMAINS,
    {"problems", "diagnostics"},
    {"commands"},
    {"cli", "__main__"},
    {"api", "sklearn", "__init__"},
]
LEVEL = {name: index for index, layer in enumerate(LAYERS) for name in layer}
PATHS = [*(ROOT / "antgpu").rglob("*.py"), *(ROOT / "kernels").rglob("*.py")]
TREES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removeprefix("antgpu."): ast.parse(
        path.read_text()
    )
    for path in PATHS
}


def package_of(module):
    return module.partition(".")[0]


def imports_in(module):
    """Each as its whole name, also inside a function or for the type checker alone."""
    for node in ast.walk(TREES[module]):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            above = ["antgpu", *module.split(".")[: -node.level]] if node.level else []
            source = ".".join([*above, *filter(None, [node.module])])
            yield from (f"{source}.{alias.name}" for alias in node.names)


def own_imports(module):
    for name in imports_in(module):
        if name.startswith("antgpu."):
            name = name.removeprefix("antgpu.")
            source = name.rpartition(".")[0]
            yield from [it for it in (name, source, f"{source}.__init__") if it in TREES][:1]


def test_imports_point_down_and_no_domain_imports_another():
    for module in TREES:
        own = package_of(module)
        for other in set(map(package_of, own_imports(module))) - {own}:
            assert LEVEL[other] <= LEVEL[own] and not {own, other} <= DOMAINS, (module, other)


def test_dispatch_and_tours_know_nothing_of_each_other():
    for module in TREES:
        for other in own_imports(module):
            assert {*module.split(".")[1:2], *other.split(".")[1:2]} != {"dispatch", "tours"}, (module, other)


def test_no_files_import_each_other_in_a_circle():
    graph = nx.DiGraph((module, other) for module in TREES for other in own_imports(module))
    assert len(graph) > 200
    assert [sorted(part) for part in nx.strongly_connected_components(graph) if len(part) > 1] == []


def test_only_the_backends_know_the_compilers_and_kernels_know_no_host_code():
    for module in TREES:
        libraries = set(map(package_of, imports_in(module)))
        assert package_of(module) == "backends" or not libraries & {"cupy", "cuda", "numba"}, module
        if package_of(module) == "kernels":
            assert libraries <= {"antgpu", "collections", "math", "numpy", "typing"}, module
            assert set(map(package_of, own_imports(module))) <= {"kernels"}, module


def test_each_class_name_is_defined_once():
    homes = defaultdict(list)
    for module, tree in TREES.items():
        for node in tree.body:
            if isinstance(node, ast.ClassDef):
                homes[node.name.lstrip("_")].append(module)
    # The docs show both `antgpu.Optimizer` and `antgpu.optimizers.Optimizer`.
    assert {name: modules for name, modules in homes.items() if modules[1:]}.keys() == {"Optimizer"}


def code_words(tree):
    """The names and the text in a module, apart from its docstrings."""
    docstrings = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
    for node in ast.walk(tree):
        if node not in docstrings:
            yield from (value for _, value in ast.iter_fields(node) if isinstance(value, str))


def test_the_engine_names_no_problem_and_only_the_commands_name_a_flag():
    problem = re.compile(r"foraging|\bcartpole\b|\btours?\b|\bcustom\b|classic", re.IGNORECASE)
    for module, tree in TREES.items():
        package = package_of(module)
        words = " ".join(code_words(tree))
        is_engine = LEVEL[package] <= LEVEL["runs"] and package != "kernels"
        assert not is_engine or module.startswith("runs.migrations") or not problem.search(words), module
        assert package in ("cli", "errors") or not re.search(r"(?<![\w-])--[a-z]", words), module
