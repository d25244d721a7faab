import gc
import os
import shutil
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests import forking
from tests.project import Clock, Project, isolate

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# Before HOME moves, so that the embeddings model is downloaded once and not for every run.
os.environ.setdefault("HF_HOME", str(Path.home() / ".cache" / "huggingface"))

# Many container images set this. Each of the thousands of processes here would then compile the product again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False

# Each update of the index takes megabytes and frees them, and glibc would hand them back to the kernel every time.
# This reaches pytest's workers. `isolate` keeps it from the programs that a test runs.
os.environ.setdefault(
    "GLIBC_TUNABLES",
    f"glibc.malloc.mmap_threshold={2**25}:glibc.malloc.trim_threshold={2**28}:glibc.malloc.top_pad={2**26}",
)

# `python -m tests.wine` runs these, with a Windows Python.
collect_ignore = [] if sys.platform == "win32" else ["wine"]

RAM_DISK = "/dev/shm"
# A container's RAM disk may hold only 64 MB, which a run would fill.
ROOM_FOR_A_RUN = 2**30


def has_usable_ram_disk():
    if sys.platform == "win32" or not os.access(RAM_DISK, os.W_OK):
        return False
    can_run_programs = not os.statvfs(RAM_DISK).f_flag & os.ST_NOEXEC
    return can_run_programs and shutil.disk_usage(RAM_DISK).free >= ROOM_FOR_A_RUN


def use_ram_disk(config):
    """Temporary folders go on a RAM disk, where fsync costs nothing. Set TMPDIR to test on another file system."""
    if "TMPDIR" in os.environ or not has_usable_ram_disk():
        return
    folder = tempfile.mkdtemp(prefix="goldenfish-tests-", dir=RAM_DISK)
    os.chmod(folder, 0o711)  # one test enters as another user
    os.environ["TMPDIR"] = tempfile.tempdir = folder
    config.add_cleanup(lambda: shutil.rmtree(folder, ignore_errors=True))


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config):
    config.addinivalue_line("markers", "slow: left out of `make test-quick`")
    config.addinivalue_line("markers", "long: slow, and starts first, so that the run does not end by waiting for it")
    config.addinivalue_line("markers", "executable: each command starts the installed program, and is no fork")
    use_ram_disk(config)
    forking.ENVIRONMENT.update(os.environ)


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: item.get_closest_marker("long") is None)


def pytest_collection_finish():
    """The garbage collector need not go through pytest's own objects again and again."""
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_make_scheduler(config, log):
    """A few tests take far longer than the rest, so an idle worker takes over those that wait behind them."""
    from xdist.scheduler import WorkStealingScheduling

    return WorkStealingScheduling(config, log) if config.getoption("dist") == "load" else None


@pytest.fixture(scope="session")
def homes(tmp_path_factory):
    """Apart from the tests' own folders, since pytest lists all of those whenever it makes one."""
    return tmp_path_factory.mktemp("homes")


@pytest.fixture(autouse=True)
def isolated(homes, monkeypatch, request):
    isolate(monkeypatch, home=Path(tempfile.mkdtemp(dir=homes)))
    monkeypatch.setattr(Project, "forks", request.node.get_closest_marker("executable") is None)


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def project(tmp_path):
    """A store outside git."""
    return Project(tmp_path / "project").init()


@pytest.fixture
def repo(tmp_path):
    """A store in a git repository, committed on main."""
    repo = Project(tmp_path / "repo")
    repo.git("init", "-q")
    repo.init().commit()
    return repo


@pytest.fixture
def memory(project, clock):
    return project.open(clock=clock)
