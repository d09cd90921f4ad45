import gc
import os
import shutil
import signal
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import matplotlib
import pytest
from hypothesis import HealthCheck, settings
from standin.cupy import StandIn

from antgpu import InputError
from antgpu.backends import open_backend

matplotlib.use("Agg")
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


AGENT_TESTS = ["test_agents.py", "test_cartpole.py", "test_environments.py", "test_trainings.py"]
collect_ignore = [] if find_spec("gymnasium") or os.environ.get("CI") else AGENT_TESTS


PHONE = 390  # pixels


def pytest_configure():
    """A background job ignores Ctrl-C, and so would the commands that tests interrupt."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_report_header():
    return [f"left out, for want of the agents extra: {name}" for name in collect_ignore]


@pytest.fixture(scope="session", autouse=True)
def compiling_untraced():
    """numba's compilers are Python, and take twice as long under coverage."""
    from numba.core.compiler import CompilerBase

    compile_extra = CompilerBase.compile_extra

    def untraced(*arguments):
        tracer = sys.gettrace()
        sys.settrace(None)
        try:
            return compile_extra(*arguments)
        finally:
            sys.settrace(tracer)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(CompilerBase, "compile_extra", untraced)
        yield


def missing(reason):
    """A laptop may lack a tool; CI may not."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture
def cuda_compiler():
    if not find_spec("numba_cuda"):
        missing("needs the CUDA compiler of the cuda13 extra, but no GPU")


@pytest.fixture
def stand_in(cuda_compiler, monkeypatch, tmp_path_factory):
    """Call it to put a stand-in device in CuPy's place."""
    if not shutil.which("gcc"):
        missing("needs gcc to run PTX on the CPU")

    tmp_path = tmp_path_factory.mktemp("timed")
    # Its times are no GPU's, so they are not kept, and no generation is scored again to compare them.
    monkeypatch.setattr("antgpu.backends.remembered._path_of", lambda key: tmp_path / str(hash(key)))
    monkeypatch.setattr("antgpu.engine.timed_scoring.LONGEST_REPEATED_SECONDS", 0)

    def install(**device):
        gc.collect()
        monkeypatch.setitem(sys.modules, "cupy", StandIn(**device))
        return sys.modules["cupy"]

    return install


@pytest.fixture(
    params=[pytest.param("stand-in", marks=pytest.mark.slow), pytest.param("device", marks=pytest.mark.gpu)]
)
def cuda(request):
    """Makes `backend="cuda"` work: as PTX on the CPU, and on a real device where there is one."""
    if request.param == "stand-in":
        request.getfixturevalue("stand_in")()
        return
    try:
        open_backend("cuda")
    except InputError as error:
        pytest.skip(str(error).partition(": ")[0])


@pytest.fixture(scope="module")
def browser():
    from selenium import webdriver

    if not (driver := shutil.which("chromedriver")):
        missing("needs Chromium and chromedriver")
    options = webdriver.ChromeOptions()
    for flag in "--headless=new", "--no-sandbox", "--disable-dev-shm-usage":
        options.add_argument(flag)
    options.add_experimental_option("mobileEmulation", {"deviceMetrics": {"width": PHONE, "height": 800}})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as chrome:
        yield chrome


@pytest.fixture
def notes(monkeypatch):
    """The lines that a command would show beside its progress."""
    lines = []
    monkeypatch.setattr("antgpu.progress.note", lines.append)
    return lines


@pytest.fixture
def no_pictures(monkeypatch):
    """For runs whose folder is wanted for something else, since rendering takes most of their time."""
    monkeypatch.setattr("antgpu.plotting.style.render", lambda *_: None)


@pytest.fixture
def data():
    if not (folder := os.environ.get("ANTGPU_DATA")):
        pytest.skip("ANTGPU_DATA does not name a folder of public instances")
    return Path(folder).resolve()


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Runs the command in this process, in an empty folder."""
    from antgpu.cli import main

    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["antgpu", *map(str, arguments)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main()
        return subprocess.CompletedProcess(arguments, stop.value.code or 0, *capsys.readouterr())

    return run
