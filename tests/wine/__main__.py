"""Run the store, lock, index, erase and command-line tests with a Windows Python, under Wine.

Arguments go to pytest. With no test file among them, the whole selection below is run.
"""

import sys

from tests.wine import machine

SELECTION = ["tests/wine", "tests/store", "tests/search/index", "tests/protocol/upkeep", "tests/cli"]


def main(arguments):
    if missing := machine.missing_programs():
        for name, remedy in missing.items():
            print(f"{name} is not installed: {remedy}", file=sys.stderr)
        return 2
    options = ["-q", "-p", "tests.wine.skips", "-p", "no:cacheprovider", "-o", f"testpaths={' '.join(SELECTION)}"]
    with machine.running():
        # UTF-8 mode is for the tests' own files. The programs that they start do not inherit it.
        return machine.run_python("-X", "utf8", "-m", "pytest", *options, *arguments)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
