import pytest

CONFLICTING = [
    ("The batch size is 100", "Batch size is 500."),
    ("max_retries=3", "max_retries=5"),
    ("The request timeout is 30 seconds", "The request timeout is 2 minutes"),
    ("Logs are kept for 30 days on staging", "Logs are kept for 90 days on staging"),
    ("The API listens on port 8080", "The API listens on port 9090"),
    ("We use Python 3.11", "We use Python 3.12"),
    ("Worker 1 has 4 cores", "Worker 1 has 8 cores"),
    ("The default branch is main", "The default branch is trunk"),
    ("We deploy on Fridays", "We deploy on Tuesdays"),
    ("Telemetry is enabled", "Telemetry is off"),
    ("バッチサイズは100です", "バッチサイズは５００です"),
    ("タイムアウトは30秒。", "タイムアウトは2分。"),
    ("リトライは最大3回まで", "リトライは最大5回まで"),
    ("デフォルトブランチはmainです", "デフォルトブランチはdevelopです"),
    ("デプロイは金曜日", "デプロイは火曜日"),
]
COMPATIBLE = [
    ("worker 1 runs on host A", "worker 2 runs on host B"),
    ("The east worker 1 is idle", "The east worker 2 is idle"),
    ("port 80 is open", "port 443 is open"),
    ("On staging port 22 is filtered", "On staging port 25 is filtered"),
    ("nginx listens on port 80", "nginx listens on port 443"),
    ("The SDK supports Python 3.11", "The SDK supports Python 3.12"),
    ("The leak is tracked in issue 12", "The leak is tracked in issue 13"),
    ("The build took 30 seconds", "The build took 45 seconds"),
    ("The pool size is 10 on Python 3.11", "The pool size is 10 on Python 3.12"),
    ("The quota is 100 for plan A", "The quota is 500 for plan B"),
    ("The lease is 60 seconds", "The lease is 1 minute"),
    ("The row limit is 1,000", "The row limit is 1000"),
    ("The depth is not 1", "The depth is not 2"),
    ("The database is Postgres", "The database is encrypted"),
    ("The kiosk is blue", "The kiosk is heavy"),
    ("ポート80は開いている", "ポート443は開いている"),
    ("ワーカー1はホストAで動く", "ワーカー2はホストBで動く"),
    ("SDKはPython 3.11に対応する", "SDKはPython 3.12に対応する"),
    ("ビルドは30秒かかった", "ビルドは45秒かかった"),
]


def flagged(project, memory, records):
    memory.import_file(project.write("facts.jsonl", records))
    return {
        each.record.headline() for each in memory.list(kind=["fact"], limit=100).records if "conflict" in each.flags
    }


def facts(*texts, **fields):
    return [{"kind": "fact", "text": text, **fields} for text in texts]


def test_facts_that_differ_only_in_a_value_conflict_and_lists_do_not(project, memory):
    texts = [text for pair in CONFLICTING + COMPATIBLE for text in pair]
    assert flagged(project, memory, facts(*texts)) == {text for pair in CONFLICTING for text in pair}


@pytest.mark.parametrize(
    "records",
    [
        facts(*(f"The queue depth is {depth}" for depth in range(5))),
        facts("The batch size is 100", scope="web") + facts("The batch size is 500", scope="api"),
        facts("The batch size is 100", valid_until="2020-01-01") + facts("The batch size is 500"),
        [{"from": "Kiosk", "to": part, "relationType": "has_component"} for part in ("Printer", "Card reader")],
    ],
    ids=["series", "scopes", "times", "graph"],
)
def test_facts_that_can_all_hold_are_not_flagged(project, memory, records):
    assert flagged(project, memory, records) == set()


def test_recall_gives_the_newer_value_first_and_consolidation_changes_neither(memory):
    for size in (100, 500):
        memory.learn.fact(f"The batch size is {size}")
    assert len(memory.consolidate().contradictions) == 1
    hits = memory.recall("batch size 100", kind=["fact"]).hits
    assert [(hit.text[-3:], hit.flags) for hit in hits] == [("500", ["conflict"]), ("100", ["conflict"])]
