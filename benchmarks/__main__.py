"""`make bench DATA=folder`: prints the tables of docs/benchmarks.md."""

import argparse
import os
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from statistics import mean

from benchmarks import (
    capture,
    cliffs,
    following,
    handoffs,
    history,
    hooks,
    live,
    lived_in,
    logs,
    quality,
    questions,
    rules,
    speed,
    stores,
    transcript_import,
    ui,
)
from benchmarks.chart import chart
from benchmarks.sets import BENCHMARKS

_QUALITY = (*BENCHMARKS, "hybrid")
# Every other part, by its name.
_PARTS: dict[str, Callable[[argparse.Namespace], None]] = {
    "lived-in": lambda options: _questions(lived_in.measure, lived_in.projects(options.data)),
    "questions": lambda options: _questions(questions.measure, questions.projects(options.data)),
    "paraphrases": lambda options: _questions(questions.measure_paraphrases, questions.projects(options.data)),
    "errors": lambda options: _shares("Traces", quality.measure_errors(options.data)),
    "logs": lambda options: _shares("Logs", logs.measure(options.data)),
    "handoffs": lambda options: _shares("Sessions", handoffs.measure(options.data)),
    "capture": lambda options: _counted(capture.measure(options.data)),
    "rules": lambda options: _counted(rules.measure(options.data)),
    "speed": lambda options: _speed(options),
    "cliffs": lambda options: _figures(cliffs.measure(options.data)),
    "hooks": lambda _: _figures(hooks.measure()),
    "following": lambda _: _figures(following.measure()),
    "history": lambda options: _figures(history.measure(options.data)),
    "stores": lambda _: _figures(stores.measure()),
    "live": lambda _: _figures(live.measure()),
    "ui": lambda options: _figures(ui.measure(options.data, max(options.sizes))),
    "transcripts": lambda options: _figures(transcript_import.measure(options.data, options.against)),
}


def main() -> None:
    options = _options()
    with tempfile.TemporaryDirectory() as folder:
        _leave_own_stores_out(folder)
        _quality(options)
        for name, part in _PARTS.items():
            if name in options.only:
                part(options)


def _leave_own_stores_out(folder: str) -> None:
    """The user's linked stores would change the figures, and their live store would be filled with test data."""
    os.environ.setdefault("HF_HOME", str(Path.home() / ".cache" / "huggingface"))
    os.environ.update(XDG_CONFIG_HOME=folder, XDG_DATA_HOME=folder, XDG_CACHE_HOME=f"{folder}/cache")
    os.environ["XDG_STATE_HOME"] = f"{folder}/state"
    for name in [name for name in os.environ if name.startswith("GOLDENFISH_")]:
        del os.environ[name]


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds the data sets")
    parser.add_argument("--only", nargs="+", choices=[*_QUALITY, *_PARTS], default=[*_QUALITY, *_PARTS])
    parser.add_argument("--sizes", nargs="+", type=int, default=[10_000, 100_000])
    parser.add_argument("--model", default="Xenova/all-MiniLM-L6-v2", help="the embeddings model for `hybrid`")
    parser.add_argument("--against", help="another version's `goldenfish`, to time the everyday calls beside")
    parser.add_argument("--chart", type=Path, help="where to write the quality chart")
    options = parser.parse_args()
    if not options.data.is_dir():
        parser.error(f"{options.data} is not a folder; see docs/benchmarks.md for what it holds")
    return options


def _quality(options: argparse.Namespace) -> None:
    runs = [(BENCHMARKS[name], "") for name in options.only if name in BENCHMARKS]
    if "hybrid" in options.only:
        runs.append((BENCHMARKS["locomo"], options.model))
    if not runs:
        return
    _header("Set", "Questions", "Plain BM25", "goldenfish")
    rows = []
    for benchmark, model in runs:
        count, plain, ours = quality.measure(benchmark, options.data, model)
        rows.append((benchmark.name + (", hybrid" if model else ""), plain, ours))
        _row(rows[-1][0], f"{count:,}", f"{plain:.3f}", f"{ours:.3f}")
    if options.chart:
        options.chart.write_text(chart(rows), encoding="utf-8")


def _questions(measure: Callable[[Path], questions.Outcomes], projects: list[Path]) -> None:
    by_project = {project.name: measure(project) for project in projects}
    _header("Measure", "System", "Questions", *by_project, "All")
    for name, system in dict.fromkeys(key for outcomes in by_project.values() for key in outcomes):
        columns = [outcomes[name, system] for outcomes in by_project.values()]
        pooled = [value for column in columns for value in column]
        _row(name, system, f"{len(pooled):,}", *map(_mean, (*columns, pooled)))


def _mean(values: list[float]) -> str:
    """A share has three decimals, and a count has none."""
    if not values:
        return ""
    return f"{mean(values):.3f}" if max(values) <= 1 else f"{mean(values):,.0f}"


def _speed(options: argparse.Namespace) -> None:
    if options.against:
        columns = [dict(speed.compare(options.data, size, options.against)) for size in options.sizes]
    else:
        columns = [dict(speed.measure(options.data, size)) for size in options.sizes]
    _header("Call", *(f"{size:,} records" for size in options.sizes))
    for name in columns[0]:
        _row(name, *(_figure(name, column[name], 2 if options.against else 1) for column in columns))


def _shares(counted: str, rows: Iterable[tuple[str, int, float]]) -> None:
    _header("Check", counted, "Share")
    for name, count, share in rows:
        _row(name, f"{count:,}", f"{share:.1%}")


def _counted(rows: Iterable[tuple[str, int, float]]) -> None:
    _header("Measure", "Out of", "Measured")
    for name, count, value in rows:
        _row(name, f"{count:,}", f"{value:.2f}")


def _figures(rows: Iterable[tuple[str, float]]) -> None:
    _header("Call", "Measured")
    for name, value in rows:
        _row(name, _figure(name, value))


def _figure(name: str, value: float, decimals: int = 1) -> str:
    return f"{value:.{0 if name.endswith('MB') else decimals}f}"


def _header(*cells: str) -> None:
    print()
    _row(*cells)
    _row(*("---" for _ in cells))


def _row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


main()
