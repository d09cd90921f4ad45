"""Every command and example in the docs, each in a fresh process, as a reader would run them."""

import json
import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path

import pytest
from conftest import missing
from helpers import ANTGPU, QUICK_FLAGS, examples_in

from antgpu import read_graph
from antgpu.runs.scenario import BUNDLED

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.rglob("*.md"))]
# These install, run the tests or the benchmarks, or start a cluster, which has a test of its own below.
NOT_RUN = re.compile(
    r"^.*(pip install|run-tests|-m benchmarks|dask |--scheduler|for gpu in|^done).*$", re.MULTILINE
)
STATED_STATUS = re.compile(r"# exits with (\d+)\n\Z")  # after the last command of a block
# Commands are run as written, with flags added that make them short.
SHORTER = {
    "evolve cartpole*": "--colonies 2 --generations 1 --final-trials 2 --steps 200",
    "evolve*": "--colonies 40 --final-trials 20 --backend cpu",
    "bench*": "--colonies 20 --repeats 1",
    "solve*": "--time 0.2",
    "dispatch*": "--time 0.2",
    "tune*": "--tours 20 --colonies 4 --generations 2",
    "train*": "--steps 200",
    "play*": "--episodes 2",
    "*": "",
}
SHELL = "set -e; antgpu() {{ case $* in {} esac; }}\n".format(
    " ".join(
        f'{pattern.replace(" ", "?")}) {shlex.join(ANTGPU)} "$@" {flags};;'
        for pattern, flags in SHORTER.items()
    )
)

pytestmark = pytest.mark.skipif(not shutil.which("bash"), reason="the docs' commands are for a POSIX shell")


def blocks_of(page):
    blocks = re.findall(r"```(sh|python)\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
    runnable = [(kind, NOT_RUN.sub("", code) if kind == "sh" else code) for kind, code in blocks]
    return [(kind, code) for kind, code in runnable if "antgpu" in code or kind == "python"]


@pytest.fixture
def readers_files(tmp_path):
    """The files that the docs suppose their reader to have."""
    shutil.copy(BUNDLED / "riverside.graphml", tmp_path / "streets.graphml")
    (tmp_path / "stops.csv").write_text(
        "\n".join(["node", *read_graph(BUNDLED / "riverside.graphml").nodes[:6]])
    )
    return tmp_path


@pytest.mark.parametrize("page", list(filter(blocks_of, PAGES)), ids=lambda page: page.name)
@pytest.mark.slow
def test_a_page_runs_from_top_to_bottom(page, readers_files):
    saved = {} if page.name == "README.md" else examples_in(page.relative_to(DOCS))
    for name, content in saved.items():
        (readers_files / name).write_text(content)
    for kind, code in blocks_of(page):
        if code in saved.values():
            continue
        if re.search("antgpu train|import agents|import torch", code) and not find_spec("gymnasium"):
            missing("needs the agents extra")
        command = ["bash", "-c", SHELL + code] if kind == "sh" else [sys.executable, "-c", code]
        environment = os.environ | {"MPLBACKEND": "Agg"}
        done = subprocess.run(command, cwd=readers_files, env=environment, capture_output=True, text=True)
        stated = STATED_STATUS.search(code)
        assert done.returncode == (int(stated[1]) if stated else 0), code + done.stderr


def test_every_link_between_pages_leads_somewhere():
    for page in [*PAGES, ROOT / "CHANGELOG.md", *(ROOT / "reports").glob("*.md")]:
        for path, anchor in re.findall(r"\]\(([^):#]*)#?([^):]*)\)", page.read_text("utf-8")):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", it.lower()).replace(" ", "-") for it in headings]


def test_the_index_lists_every_page():
    index = DOCS / "README.md"
    listed = {DOCS / path for path in re.findall(r"^\|.*\]\((\S+)\)", index.read_text("utf-8"), re.MULTILINE)}
    assert listed == set(DOCS.rglob("*.md")) - {index}


@pytest.mark.slow
def test_a_cluster_started_from_the_shell_gives_the_local_digest(tmp_path):
    if not find_spec("distributed"):
        missing("needs the cluster extra")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    address = f"tcp://127.0.0.1:{port}"
    private = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]

    def digest(*arguments):
        command = [*ANTGPU, *map(str, arguments), "--json"]
        return json.loads(subprocess.check_output(command, cwd=tmp_path))["digest"]

    with ExitStack() as stack:
        for role in ["scheduler", "--port", str(port)], ["worker", address, "--no-nanny"]:
            process = subprocess.Popen([sys.executable, "-m", "dask", *role, *private], cwd=tmp_path)
            stack.enter_context(process)
            stack.callback(process.kill)
        digest("evolve", *QUICK_FLAGS, "--scheduler", address, "--out", "run")
        on_cluster = digest("resume", "run", "--generations", 6, "--scheduler", address)
    assert on_cluster == digest("evolve", *QUICK_FLAGS, "--generations", 6)
