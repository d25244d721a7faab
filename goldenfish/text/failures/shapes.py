"""The shapes that tools give their lines.

Compiling a pattern takes a hook's time, so each waits until it is needed. The `_WORDS` beside a pattern are a quick
test of whether it can match.
"""

import re
from functools import cache

compiled = cache(re.compile)

# What CI, containers, task runners and loggers put before each line:
# "job<tab>step<tab>", a date or a time, "[tag]", "web-1 |", "#8 1.2", "web:build:" and "remote:".
PREFIX = (
    r"^(?:[^\t]+\t[^\t]+\t(?=\d{4}-))?"
    r"(?:(?:\d[\d/-]{5,9}[T ])?\d\d:\d\d:\S+ | *\[[^]]{1,50}\] |[a-z]\S* +\| |#\d+ \S+ |[a-z@]\S*:[a-z]+: |remote: )*"
)
# "a.c:3:5: ", "a.ts(3,5): ", "A.java:[3,5] ", "a.py:3: ", "a.sh: line 3: " and "Makefile:3: ".
PLACE = (
    r"(?:vet: |e: )?(?P<path>\S+(?:\.[a-z]\w*|file))"
    r"(?:(?P<column>:\d+:\d+:?|\(\d+,\d+\):|:\[\d+,\d+\])|:(?: line )?\d+:) [-: ]*"
)
# "KeyError: ", "java.io.IOException" at the end of a line, and "AssertionError [ERR_ASSERTION]: ".
EXCEPTION = (
    r"(?<![\w/$.])(?P<package>(?:\w+[.$])*)(?P<name>[A-Z]\w*(?:Error|Exception|Failure)|Throwable)"
    r"(?: \[\w+\])?(?::|$|\s+at )"
)
# "error: ", "error[E0382]: ", "Volta error: ", "error TS2304: ", "npm error ", "3:5  error  ", "E   " and "make: *** ".
LABEL_WORDS = ("rror", "ERR", "atal", "FATAL", "panic", "エラー", "E   ", "***", "×", "✗", "✘")
LABEL = (
    r"(?:\S+ ){0,2}?(?:[Ee]rror|ERROR|[Ff]atal|FATAL|panic|エラー)(?:[ \[](?P<code>[A-Z]+\d+)\]?|\[\S+\])? ?:(?!\w)\s*"
    r"|npm (?:error|ERR!) +|\d+:\d+ +error +|E   +(?![ \[])|(?:\S+: )?\*\*\* |× |✗ |✘ "
)
FAILED_TEST_WORDS = ("FAIL", "(fail)", "not ok", "::", "___", "ERROR: test", "●", "×", "✕", "✖")
FAILED_TEST = (
    r"(?:--- FAIL: |\(fail\) |not ok \d+ - |● (?!Console|Test suite)|FAIL +\S+ > |(?:FAIL|ERROR): (?=test))(.+)"
    r"|(?:FAILED|ERROR) \S+?::(\S+)|___+ (\S+) ___+$|test (\S+) \.\.\. FAILED|(?:× |✕ |✖ )(.+\d ?ms\)?)$"
)
# A commit's subject may quote any error.
COMMIT = r"(?:\[[^]]+ )?[0-9a-f]{7,10}\]? "
# By custom a program puts its name before a complaint, as in "tar: ...".
PROGRAM = r"(?!fix|feat|docs|test|chore)[a-z][\w.-]+: "
# Which shell or object file reports a symptom makes no difference to it.
SPEAKER = r"^(?:\S*sh|\(eval\)):(?: line \d+:| ?\d+:)? |^.*\): (?=undefined|multiple)"
HARMLESS = ("warning", "WARN", "Warning", "INFO", "DEBUG", "警告")

# The rest are matched in lower case.
CLOSING_WORDS = ("exit", "fail", "error", "issue", "problem", "some ", "エラー")
CLOSING = (
    r"\bexit(?:ed)?(?: with)?(?: exit)?(?: code| status)?[:= (]+[1-9]|\] error \d+$|^fail\w*:?(?:\s|$)(?!to )|^× some "
    r"|\b[1-9]\d{0,3} (?:\w+ )?(?:fail|exit|(?:error|issue|problem)(?!s?\.\w))|(?:failures|errors|fail)[:= ]+[1-9]"
    r"|\b(?:task|build|command|script|job|run|test|suite|step|compilation|merge)s? (?:\S+ )?"
    r"(?:fail\w+|error)(?!\w|: \w)|^エラー ?\d|\d ?件のエラー"
)
SUCCESS_WORDS = (
    "pass",
    "succe",
    "ok",
    "0 iss",
    "0 err",
    "0 prob",
    "0 fail",
    "fail 0",
    "no ",
    "tests run",
    "finished `",
)
SUCCESS = (
    r"(?:=+ |# |ℹ )?(?:tests?:? +)?(?:\d+ (?:\w+, \d+ )?pass|(?:found )?(?:0|no) (?:issue|error|problem|fail)|fail 0"
    r"|ok(?: \(|$)|all (?:\w+ ){1,2}passed|build succe|test result: ok|success:|tests run:|\d+ \w+, 0 fail|finished `)"
)
PASSES = ("ok  ", "ok\t", "--- pass", "pass ", "(pass)", "✓", "✔", "√", "successfully ")
TROUBLE = (
    r"\b(?:error|fatal|severe|fail(?:ed|ure|s)?|cannot|can't|could not|couldn't|unable|refused|denied|invalid|unknown"
    r"|not found|timed out)\b(?![-./])|エラー|失敗|ません"
)
ASIDES = ("$ ", "> ", "# ", "=== ", "= ", "? ", "... ", "hint:", "help:", "note:", "usage:", "see ", "try ", "please ",
          "run with", "re-run", "rerun", "for more ", "to see ", "-> [help", "http:", "https:", "http/", "http ",
          "a complete log", "npm run",
          "traceback (", "raise ", "throw ", "except ", "the above exception", "during handling", "error trace:",
          "too many errors", "ran ", "duration", "start at", "finished ", "done in", "time:", "total time")  # fmt: skip
VALUES = ("expected:", "received:", "actual:", "actual  :", "left:", "right:", "symbol:", "シンボル:", "- ", "+ ", "^")
# The operating system's and the linker's own words, and the few other diagnoses that have no label.
SYMPTOMS = ("command not found", ": not found", "no such file or directory", "permission denied", "not permitted",
            "no space left", "segmentation fault", "undefined reference", "undefined symbol", "multiple definition",
            "error while loading", "is not recognized as", "unbound variable", "expect(received)", "conflict (",
            "rejected] ", "コマンドが見つかりません", "ディレクトリはありません")  # fmt: skip
