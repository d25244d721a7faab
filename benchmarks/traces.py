"""Java stack traces for evaluating `recall --error`. Shares no code with the product's own parser."""

import random
import re

_HEAD = re.compile(r"(?<![\w$.])((?:[a-z]\w*\.)+[A-Z][\w$]*(?:Exception|Error))(?::.*)?$")
_FRAME = re.compile(r"\s*at ([\w$.<>/]+)\(")
_CONTINUATION = re.compile(r"\s*(?:Caused by: |\.\.\. \d+ )")
_MIN_FRAMES = 3
_IDENTIFYING_FRAMES = 10


def java_traces(description: str) -> list[str]:
    """Each trace of at least three frames, from its exception's name to the end of its causes."""
    lines = [line.rstrip() for line in description.splitlines() if line.strip()]
    traces = []
    start = 0
    while start < len(lines):
        end = start + 1
        if (head := _HEAD.search(lines[start])) and not _FRAME.match(lines[start]):
            while end < len(lines) and (_FRAME.match(lines[end]) or _CONTINUATION.match(lines[end])):
                end += 1
            body = lines[start + 1 : end]
            if len(body) >= _MIN_FRAMES and all(map(_FRAME.match, body[:_MIN_FRAMES])):
                traces.append("\n".join([head[0], *body]))
        start = end
    return traces


def vary(trace: str, rng: random.Random) -> str:
    """The trace as another run would print it: other line numbers, times, directories, addresses and ids."""

    def digits(found: re.Match[str]) -> str:
        return re.sub(r"\d", lambda _: str(rng.randint(1, 9)), found[0])

    def clock(_: object = None) -> str:
        return f"{rng.randrange(24):02}:{rng.randrange(60):02}:{rng.randrange(60):02}"

    root = f"/{rng.choice(['srv', 'opt', 'data'])}/{rng.choice(['ci', 'build', 'work'])}{rng.randrange(100)}/"
    trace = re.sub(r"(?<=\.java:)\d+", lambda found: str(int(found[0]) + rng.randint(1, 90)), trace)
    trace = re.sub(r"\b\d\d:\d\d:\d\d\b", clock, trace)
    trace = re.sub(r"(?<![\w/.])/(?:[\w.-]+/)+", root, trace)
    trace = re.sub(r"\b\d{1,3}(?:\.\d{1,3}){3}\b|\d{6,}", digits, trace)
    trace = re.sub(r"(?<=@)[0-9a-f]{6,8}\b", lambda _: f"{rng.getrandbits(32):08x}", trace)
    return f"2031-03-{rng.randint(10, 28)} {clock()},{rng.randint(100, 999)} ERROR [main] Run aborted\n{trace}\n"


def holds_trace(description: str, trace: str) -> bool:
    """Whether the description has a trace with the same exception and the same ten innermost frames."""
    wanted = _identity(trace.splitlines())
    lines = [line.rstrip() for line in description.splitlines() if line.strip()]
    return any(
        wanted[0] in line and _identity(lines[start : start + 1 + _IDENTIFYING_FRAMES])[1 : len(wanted)] == wanted[1:]
        for start, line in enumerate(lines)
    )


def _identity(lines: list[str]) -> list[str]:
    head = _HEAD.search(lines[0])
    identity = [head[1] if head else ""]
    for line in lines[1 : 1 + _IDENTIFYING_FRAMES]:
        if not (frame := _FRAME.match(line)):
            break
        identity.append(frame[1])
    return identity
