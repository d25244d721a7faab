"""`sure` and `unknown`."""

import pytest

FACTS = [
    "The server port is 8080",
    "Tests use pytest",
    "We chose PostgreSQL as the database",
    "The entry point is src/app.py",
    "Never push to main",
    "The frontend uses React",
    "read block by block from the git mirror in the lab",
    "本番環境へのデプロイは金曜日に行わない",
    "配布は金曜日に行わない",
    "배포는 금요일에 하지 않는다",
]


@pytest.fixture
def few(memory):
    for text in FACTS:
        memory.learn.fact(text)
    return memory


@pytest.mark.parametrize("size", [1, 2, 5, 10])
@pytest.mark.parametrize(
    "query", ["port", "server port", "What port does the server listen on?", "Remind me which port we normally pick"]
)
def test_a_keyword_or_a_question_that_matches_is_sure_in_a_tiny_store(memory, size, query):
    for text in FACTS[:size]:
        memory.learn.fact(text)
    result = memory.recall(query)
    assert (result.sure, result.hits[0].text) == (True, FACTS[0])


@pytest.mark.parametrize(
    "query",
    [
        "how do I run the tests?",
        "which database did we pick, and why?",
        "am I allowed to push to main?",
        "read_block",
        "デプロイしてはいけないのは何曜日ですか？",
        "本番へのデプロイについて教えてください",
        "배포를 언제 하나요 금요일",
    ],
)
def test_words_that_only_frame_a_question_raise_no_doubt(few, query):
    assert few.recall(query).sure


@pytest.mark.parametrize(
    ("query", "unknown"),
    [
        ("do the frontend tests use Storybook?", ["Storybook"]),
        ("storybook tests", ["storybook"]),
        ("how do I bundle the frontend?", ["bundle"]),
        ("which port has the frontend?", []),
        ("is the git mirror on GitLab?", ["GitLab"]),
        ("本番環境へのデプロイに terraform を使う？", ["terraform"]),
        ("本番のロールバック", ["ロールバック"]),
        ("Kafka or kafka, and Redis", ["Kafka", "Redis"]),
    ],
)
def test_an_unknown_topic_is_named_and_unsure(few, query, unknown):
    result = few.recall(query)
    assert (result.sure, result.unknown, any(hit.is_sure for hit in result.hits)) == (False, unknown, False)


@pytest.mark.parametrize("query", ["Reach", "Reacts point Preact", "pytext", "pytext tests"])
def test_a_near_spelling_is_never_sure(few, query):
    assert not few.recall(query).sure


def test_a_near_spelling_still_finds_its_hit(few):
    result = few.recall("pytext")
    assert (result.hits[0].text, result.unknown) == ("Tests use pytest", ["pytext"])


def test_only_a_topic_is_reported_as_unknown(few):
    assert few.recall("has anyone tried cheaper tests with Storybook").unknown == ["Storybook"]


def test_each_hit_is_judged_by_itself(few):
    few.learn.fact("The proxy has a port")
    assert [hit.is_sure for hit in few.recall("server port 8080").hits] == [True, False]


def test_a_record_that_answers_through_an_alias_is_sure(memory):
    memory.learn.fact(subject="pg", relation="alias", object="Postgres")
    memory.learn.fact(subject="Postgres", relation="listens on", object="5432")
    assert [hit.is_sure for hit in memory.recall("pg").hits] == [True, True]


def test_an_error_is_sure_when_exact_and_filters_unless_relaxed(memory):
    error = "ModuleNotFoundError: No module named 'yaml'"
    memory.learn.fix("No yaml", error=error, solution="pip install pyyaml")
    assert (memory.recall(error=error).sure, memory.recall(error="KeyError: 'walrus'").sure) == (True, False)
    assert (memory.recall(kind="fix").sure, memory.recall(kind="fix", tags=["absent"]).sure) == (True, False)


def test_unsure_output_says_so_first_and_still_shows_the_passages(project, memory):
    id = memory.learn.fix("Flaky tests", solution="Pin the seed").id
    said, doubt, title, passage, _ = project.run("recall", "flaky Storybook tests").out.splitlines()
    assert (doubt.startswith("No sure answer"), passage) == (True, "    solution: Pin the seed")
    assert said == "No memory mentions: Storybook"
    assert (title.startswith(id), title.endswith("Flaky tests")) == (True, True)
    assert project.run("recall", "Storybook").out.startswith("No memory mentions: Storybook\n")
    answer = project.json("recall", "flaky Storybook tests")
    assert (answer["sure"], answer["unknown"], len(answer["hits"])) == (False, ["Storybook"], 1)


@pytest.mark.parametrize(
    "reply", ["do 1,2 and 5", "ok, go ahead", "continue", "yes please fix it", "let's try option 2", "はい、続けて"]
)
def test_small_talk_is_never_sure(memory, reply):
    memory.learn.fact("Steps 1, 2 and 5 are ok: go ahead, continue, try the option or fix it. はい、続けてよい")
    result = memory.recall(reply)
    assert (len(result.hits), result.sure) == (1, False)


@pytest.mark.parametrize("query", ["go", "we use Go", "do we use make?", "retry", "42", "retry delay"])
def test_a_keyword_is_no_small_talk(memory, query):
    memory.learn.fact("We use Go and make, with a retry delay of 42 seconds")
    assert memory.recall(query).sure


def test_a_katakana_word_is_unknown_though_other_words_have_all_its_pairs(memory):
    memory.learn.fact("カードの設定はノートに書く")
    result = memory.recall("カートの設定")
    assert (result.sure, result.unknown) == (False, ["カート"])
    memory.learn.fact("カートは毎晩空になる")
    assert memory.recall("カートの設定").unknown == []


def test_a_word_with_vowel_signs_is_one_word_and_may_be_unknown(memory):
    memory.learn.fact("डेटाबेस का बैकअप रात में होता है")
    assert memory.recall("डेटाबेस बैकअप").sure
    assert memory.recall("कुबेरनेटिस का बैकअप").unknown == ["कुबेरनेटिस"]


def test_a_final_long_vowel_makes_no_other_word(memory):
    memory.learn.fact("プリンタは二階にある")
    result = memory.recall("プリンターはどこ？")
    assert (result.sure, result.unknown) == (True, [])


def test_two_loanwords_written_as_one_find_their_english(memory):
    memory.learn.fact("The build cache lives in /var/tmp")
    result = memory.recall("ビルドキャッシュはどこ？")
    assert (result.sure, result.unknown) == (True, [])


def test_an_everyday_japanese_word_raises_no_doubt(few):
    assert few.recall("今回、本番環境にデプロイしても大丈夫？").sure


ALIKE = [f"ledger exporter service {number}" for number in range(5)]
ONE_STANDS_OUT = [ALIKE[0], *(f"{word} {number}" for word in ("ledger", "exporter", "service") for number in range(4))]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("texts", "other_words", "is_sure"), [(ALIKE, 5, True), (ALIKE, 700, False), (ONE_STANDS_OUT, 700, True)]
)
def test_a_large_store_doubts_an_unknown_topic_unless_one_record_stands_out(memory, texts, other_words, is_sure):
    others = [f"Kiosk {number} {'till ' * other_words}" for number in range(20 - len(texts))]
    for text in texts + others:
        memory.learn.fact(text)
    assert memory.recall("prometheus ledger exporter service").sure == is_sure


def test_one_wording_that_matches_does_not_make_recall_sure(few):
    assert not few.recall("when is payday", also=["salary date", "server port 8080"]).sure
    assert few.recall("where does it listen", also=["server port", "port 8080"]).sure


def test_among_much_dialogue_a_few_shared_words_are_not_enough(project, memory):
    chatter = [
        f"Step {number} looks at the {word}. {'More is said of it. ' * 40}"
        for number in range(12)
        for word in ("ledger", "export", "night")
    ]
    texts = [*chatter, "The till printer needs thermal paper, since the shop has no ink"]
    memory.import_file(project.write("turns.jsonl", [{"kind": "turn", "text": text} for text in texts]))
    assert [memory.recall(query).sure for query in ("ledger export at night", "till printer paper")] == [False, True]
