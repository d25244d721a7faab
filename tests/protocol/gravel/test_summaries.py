"""A summary quotes whole sentences that someone said, and nothing else."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from goldenfish.core.text.fitting import count_tokens
from goldenfish.core.text.prose import plain, sentences
from goldenfish.protocol.gravel.summaries import SEPARATOR, Passage, extract
from tests.agents.hooks.transcribed import Agent

REPORT = """## Summary

We decided to keep **one** table, as [the notes](https://example.invalid/a) suggest. Here is what changed:

- `src/db.py`
- The cause was a missing index on `orders`.

| File | Error |
|---|---|
| a.py | It failed. |

```
Error: this failed.
```
    at Object.run (src/db.js:3:9)
src/db.py:3:9: error: it cannot be.
2026-01-05 12:17:31 ERROR The job failed.
<result>It failed.</result>
{"error": "It failed."}
"""
JAPANESE = """## 結果

**原因**はタイムゾーンの設定漏れでした。以下を変更しました：

・設定ファイル
・「UTC で保存する。」と決めました。
"""


def test_sentences_are_told_from_markup_code_and_logs():
    assert list(sentences(REPORT)) == [
        "We decided to keep one table, as the notes suggest.",
        "The cause was a missing index on `orders`.",
    ]
    assert list(sentences(JAPANESE)) == ["原因はタイムゾーンの設定漏れでした。", "「UTC で保存する。」と決めました。"]


def test_plain_text_keeps_every_word_and_a_glob():
    text = "# Plan\n## Steps\nLint **all** of src/**/*.py and lib/**/*.py\n```sh\nmake\n```"
    assert plain(text) == "Plan. Steps: Lint all of src/**/*.py and lib/**/*.py make"


@pytest.mark.parametrize(
    ("request_", "aside", "report", "said"),
    [
        (
            "Why is the orders page so slow?",
            "Let me look at the error in src/db.py.",
            REPORT,
            [
                "We decided to keep one table, as the notes suggest.",
                "The cause was a missing index on `orders`.",
            ],
        ),
        (
            "注文の時刻がずれるので直して",
            "エラーの内容を確認します。",
            JAPANESE,
            ["原因はタイムゾーンの設定漏れでした。", "「UTC で保存する。」と決めました。"],
        ),
    ],
)
def test_no_summary_of_a_session_quotes_its_tools_or_its_markup(project, memory, request_, aside, report, said):
    project.init(commit_sessions=True)  # no summary is made of private dialogue
    agent = Agent(project)
    agent.say(request_)
    agent.reply(aside)
    agent.call("Read", {"file_path": "src/db.py"}, "We decided that this error is fine.")
    agent.shell("echo The build failed because of src/db.py.", "The build failed because of src/db.py.")
    agent.reply(report)
    memory.import_file(agent.transcript)
    memory.consolidate()
    wanted = [f"user: {request_}", *(f"assistant: {sentence}" for sentence in said)]
    assert memory.list(kind="page").records[0].summary.split(SEPARATOR) == wanted
    assert memory.context().workspace_short_term_memory.split(SEPARATOR) == wanted


def test_a_long_fact_is_quoted_by_its_first_sentence_and_not_by_a_stump(memory):
    memory.learn.fact("Invoices are **never** deleted. " + "They are voided, and the void is kept for ten years. " * 3)
    memory.consolidate()
    assert memory.context().workspace_short_term_memory == "Invoices are never deleted."


@given(st.lists(st.text("ab .!。\n#*`-|·あ", max_size=80), max_size=6), st.integers(5, 60))
def test_a_summary_is_one_line_within_its_budget(texts, tokens):
    summary = extract([Passage(text, "user: ") for text in texts], tokens)
    assert (count_tokens(summary) <= tokens, "\n" in summary) == (True, False)
