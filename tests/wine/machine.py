"""The stand-in for a Windows machine, kept in `.wine/`: a Wine prefix, a Windows Python, and this checkout."""

import os
import shutil
import subprocess
import sys
import tempfile
import tomllib
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).parent.parent.parent
FOLDER = ROOT / ".wine"
PREFIX = FOLDER / "prefix"
PYTHON = FOLDER / "python"
PYTHON_VERSION = "3.13"
COMPILER = "x86_64-w64-mingw32-gcc"

# Each program that is needed, and how to get it.
PROGRAMS = {
    "wine": "apt-get install wine wine64",
    "wineserver": "apt-get install wine wine64",
    COMPILER: "apt-get install gcc-mingw-w64-x86-64-win32",
    "micromamba": "see https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html",
}
# pip reads a requirement's markers for the system that it runs on, so it misses what only Windows needs.
WINDOWS_PACKAGES = ["colorama", "tzdata"]
TEST_PACKAGES = ["pip", "pytest", "hypothesis", "jsonschema"]
LIBRARY_OVERRIDES = [
    # Microsoft's own C runtime comes with the Python. Wine's lacks functions, and misreports a held lock.
    "ucrtbase=native,builtin",
    # Wine's WMI crashes when Python asks it for the platform, and Python can do without.
    "wbemprox=",
    # Wine would offer to download .NET and a browser, add to the desktop's menus, and open a debugger after a crash.
    "mscoree,mshtml,winemenubuilder.exe,winedbg.exe=",
]


def missing_programs():
    return {name: remedy for name, remedy in PROGRAMS.items() if not shutil.which(name)}


@contextmanager
def running():
    """Do each step that has not been done yet, install the checkout as it is now, and stop Wine afterwards."""
    for folder in (PREFIX, FOLDER / "home"):
        folder.mkdir(parents=True, exist_ok=True)
    dependencies = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    packages = [*dependencies, *WINDOWS_PACKAGES, *TEST_PACKAGES]
    try:
        _start_wine()
        _once("Preparing the Wine prefix", "prefix.done", _prepare_prefix)
        _once("Installing Windows Python", "python.done", _install_python, PYTHON_VERSION)
        _once("Installing packages", "packages.done", _install_packages, *packages)
        print("Installing the checkout", flush=True)
        _install_checkout()
        yield
    finally:
        # Each prefix has a server of its own, so no other Wine program is touched.
        subprocess.call(["wineserver", "--kill"], env=_environment())


def run_python(*arguments):
    """Run the Windows Python in the checkout, and give its exit status.

    Its output comes through a pipe, because under Wine it cannot start with a Unix file for a standard stream.
    """
    command = ["wine", PYTHON / "python.exe", *arguments]
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, cwd=ROOT, env=_environment(), **streams) as python:
        while output := python.stdout.read1():
            sys.stdout.buffer.write(output)
            sys.stdout.buffer.flush()
    return python.returncode


def _environment():
    """Nothing of the user's own reaches Wine, and Python is left to choose Windows's code page for its text."""
    return {
        "PATH": os.environ["PATH"],
        "HOME": str(FOLDER / "home"),
        "LC_ALL": "C.UTF-8",
        "TZ": "UTC",
        "WINEPREFIX": str(PREFIX),
        "WINEDEBUG": "-all",
        "WINEDLLOVERRIDES": ";".join(LIBRARY_OVERRIDES),
        "WINEPATH": ";".join(map(_windows_path, (PYTHON, PYTHON / "Scripts", PYTHON / "Library" / "bin"))),
    }


def _windows_path(path):
    return "Z:" + str(path).replace("/", "\\")


def _once(doing, stamp_name, step, *arguments):
    """A step is done again if it was cut short, or if its arguments have changed."""
    stamp, wanted = FOLDER / stamp_name, "\n".join(arguments)
    if not stamp.exists() or stamp.read_text() != wanted:
        print(doing, flush=True)
        step(*arguments)
        stamp.write_text(wanted)


def _start_wine():
    """Wine's services keep the output of whichever program starts them, so that must not be one with a pipe."""
    with open(FOLDER / "wine.log", "wb") as log:
        subprocess.call(["wineserver", "--persistent"], env=_environment(), stdout=log, stderr=log)
        if subprocess.call(["wine", "wineboot"], env=_environment(), stdout=log, stderr=log):
            sys.exit(f"Wine did not start. Its output is in {log.name}.")


def _prepare_prefix():
    _run("wine", "winecfg", "-v", "win10", env=_environment())
    library = PREFIX / "drive_c/windows/system32/bcryptprimitives.dll"
    if not library.exists():
        _run(COMPILER, "-shared", "-o", library, Path(__file__).with_name("process_prng.c"), "-ladvapi32")


def _install_python(version):
    shutil.rmtree(PYTHON, ignore_errors=True)
    (FOLDER / "packages.done").unlink(missing_ok=True)
    source = ["--platform", "win-64", "--override-channels", "--channel", "conda-forge"]
    _run("micromamba", "create", "--yes", "--prefix", PYTHON, *source, f"python={version}")
    # micromamba puts pip where Linux would have it. Beside `Lib`, Wine would not know which of the two is meant.
    shutil.rmtree(PYTHON / "lib", ignore_errors=True)


def _install_packages(*requirements):
    for_windows = ["--platform", "win_amd64", "--python-version", PYTHON_VERSION, "--only-binary=:all:"]
    target = ["--target", PYTHON / "Lib/site-packages", "--upgrade", "--no-compile"]
    _run(sys.executable, "-m", "pip", "install", *target, *for_windows, *requirements)


def _install_checkout():
    """Windows's own pip does this, since only it writes `fish.exe` and `goldenfish.exe`."""
    with tempfile.TemporaryDirectory(dir=FOLDER) as folder:
        _run(sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", folder)
        (wheel,) = Path(folder).iterdir()
        install = ["install", "--no-index", "--no-deps", "--force-reinstall", _windows_path(wheel)]
        _run("wine", PYTHON / "python.exe", "-m", "pip", *install, env=_environment())


def _run(*command, env=None):
    """Output is shown only after a failure."""
    done = subprocess.run(command, cwd=ROOT, env=env, stdin=subprocess.DEVNULL, capture_output=True)
    if done.returncode:
        output = (done.stdout + done.stderr).decode(errors="replace")
        sys.exit(f"{output}\nThis failed: {' '.join(map(str, command))}")
