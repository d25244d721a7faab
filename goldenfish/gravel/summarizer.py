"""Summaries: extractive by default, or from the user's own command."""

import re
from collections.abc import Mapping
from contextlib import suppress

from goldenfish.store import system
from goldenfish.tank import Tank
from goldenfish.text.tokens import clip, count_tokens

SEPARATOR = " · "
_DEFAULT_TIMEOUT = 15.0
# In tokens.
_LONGEST_SENTENCE = 50
_MOST_CONSIDERED = 200
# A sentence is judged by so many of its first characters.
_JUDGED_LENGTH = 400
_PATH_WORTH = 2.0
# Length breaks ties: each 20 characters, up to 60, add a quarter.
_LENGTH_STEP, _MOST_STEPS, _STEP_WORTH = 20, 3, 0.25
# What a sentence is worth for holding any of these: words of failure, of decision, and of reasons and rules.
_CUES = (
    (3.0, ("error", "exception", "fail", "panic", "traceback", "cannot", "エラー", "失敗", "例外", "错误", "오류")),
    (
        3.0,
        (
            "decid",
            "decision",
            "agreed",
            "chose",
            "we will",
            "we'll",
            "instead",
            "決定",
            "決め",
            "方針",
            "採用",
            "ことにし",
        ),
    ),
    (1.5, ("because", "must", "never", "always", "fixed", "cause", "todo", "next", "原因", "必ず", "解決")),
)
_PATH = r"[\w.-]/[\w.-]|\w\.(?:py|[jt]sx?|go|rs|java|[ch]|cpp|rb|toml|json|ya?ml|md|sql|sh)\b"
_SENTENCE_END = r"(?<=[.!?]) +(?=[^a-z ])|(?<=[。！？])| · "


def extract(text: str, tokens: int) -> str:
    """The sentences that say most, in their order: errors, decisions and paths before the rest."""
    lines = (line for line in text.split("\n") if line.strip())
    sentences = list(
        dict.fromkeys(" ".join(s.split()) for line in lines for s in re.split(_SENTENCE_END, line) if s.strip())
    )
    worth = {sentence: _worth(sentence) for sentence in sentences}
    chosen: dict[str, str] = {}
    room = tokens
    # Among equals the latest win: they are nearest to where the work stands.
    for sentence in sorted(sentences, key=worth.__getitem__)[:-_MOST_CONSIDERED:-1]:
        short = clip(sentence, min(_LONGEST_SENTENCE, tokens - 2))
        if (cost := count_tokens(short) + 2) <= room:
            chosen[sentence] = short
            room -= cost
    return SEPARATOR.join(chosen[sentence] for sentence in sentences if sentence in chosen)


def _worth(sentence: str) -> float:
    start = sentence[:_JUDGED_LENGTH].lower()
    cued = sum(weight for weight, cues in _CUES if any(cue in start for cue in cues))
    for_path = _PATH_WORTH if re.search(_PATH, start) else 0.0
    return cued + for_path + min(len(start) // _LENGTH_STEP, _MOST_STEPS) * _STEP_WORTH


class Summarizer:
    """Runs `GOLDENFISH_SUMMARIZER`, but never under the store's lock, which a slow model would hog.

    So a flow is rehearsed once before it takes the lock. The answers are kept, and serve the real run.
    """

    def __init__(self, tank: Tank) -> None:
        self._tank = tank
        named = tank.caller.environment.get("GOLDENFISH_SUMMARIZER", "").strip()
        self.command = "" if tank.caller.is_hurried else named
        self._answers: dict[str, str] = {}

    def __call__(self, text: str, tokens: int) -> str:
        if self.command and text not in self._answers and not self._tank.store.is_locked:
            self._ask(text)
        return clip(self._answers[text], tokens) if text in self._answers else extract(text, tokens)

    def _ask(self, text: str) -> None:
        from goldenfish.text.secrets.redaction import Redactor

        try:
            self._answers[text] = Redactor(self._tank.config.redact_patterns)(
                "", _run(self.command, text, self._tank.caller.environment)
            )
        except (OSError, ValueError) as error:
            self._tank.warn(f"GOLDENFISH_SUMMARIZER failed ({error}), so the summary is extractive")
            self.command = ""


def _run(command: str, text: str, environment: Mapping[str, str]) -> str:
    import subprocess

    timeout = float(environment.get("GOLDENFISH_SUMMARIZER_TIMEOUT") or _DEFAULT_TIMEOUT)
    pipe = subprocess.PIPE
    with subprocess.Popen(
        command, shell=True, env=environment, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, start_new_session=True
    ) as process:
        try:
            output = process.communicate(text.encode(), timeout)[0].decode().strip()
        except subprocess.TimeoutExpired:
            raise TimeoutError(f"no answer in {timeout:g} s") from None
        finally:
            if process.returncode is None:
                with suppress(OSError):
                    system.kill_process_group(process.pid)
    if process.returncode or not output:
        raise ValueError(f"exit status {process.returncode}" if process.returncode else "it printed nothing")
    return output
