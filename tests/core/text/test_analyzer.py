import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from goldenfish.core.text.analyzer import MAX_TERM_LENGTH, analyze, analyze_query, spans

AWKWARD = "aAnNtTsCc09_'’+# .\n\0\ud800\u0301\u0345\u200d\ufe0f\u2028\u3000ßİǅﬁ½㍿ﷺｶﾞか漢한\u1100\u1161\u11a8ก้я🐟´"
any_text = st.text() | st.text(st.sampled_from(AWKWARD))


def finds(query, text):
    return bool(set(analyze_query(query)) & set(analyze(text).split()))


def highlighted(query, text):
    return [text[start:end] for start, end in spans(text, set(analyze_query(query)))]


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("DEPLOYING", "we deployed it"),
        ("cafe", "Café"),
        ("café", "cafe\u0301"),
        ("strasse", "Straße"),
        ("buy", "she bought one"),
        ("Caroline", "Caroline’s dog"),
        ("block", "readBlock"),
        ("server", "HTTPServer"),
        ("url", "parseURLs"),
        ("readblock", "read_block"),
        ("init", "__init__"),
        ("python", "python3"),
        ("app.py", 'File "/srv/src/app.py", line 3'),
        ("null pointer", "java.lang.NullPointerException"),
        ("close", "Stream#close"),
        ("count", "count++"),
        ("c++", "written in C++17."),
        ("C#", "(c#)"),
        ("データ", "ﾃﾞｰﾀ"),
        ("docker", "Ｄｏｃｋｅｒ"),
        ("redis", "キャッシュにRedisを使う"),
        ("認証", "ユーザー認証の設計"),
        ("猫", "黒猫が好き"),
        ("数据库", "我们的数据库很慢"),
        ("서버", "서버가 느립니다"),
        ("ошибка", "ОШИБКА: нет файла"),
        ("ภาษา", "ฉันพูดภาษาไทย"),
        ("हिन्दी", "मैं हिन्दी बोलता हूँ"),
        ("🐟", "ship it🐟!"),
        ("to be or not to be", "To be, or not to be, that is the question"),
        (":-)", ":-)"),
    ],
)
def test_a_query_finds_another_form_of_its_words(query, text):
    assert finds(query, text)


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("C++", "C and C#"),
        ("C#", "C and C++"),
        ("win", "it won't start"),
        ("what is the cache", "what is the time"),
        ("サーバー", "ユーザー"),
        ("7", "commit 3fa7c9e1"),
    ],
)
def test_a_query_does_not_find_a_lookalike(query, text):
    assert not finds(query, text)


@pytest.mark.parametrize("spelling", ["readBlock", "ReadBlock", "read_block", "READ_BLOCK", "_read_block"])
def test_every_spelling_of_an_identifier_gives_it_whole_and_in_parts(spelling):
    assert analyze(spelling) == "readblock read block"


def test_a_query_keeps_order_and_repeats():
    assert analyze_query("Why does the cache miss the cache?") == ["cach", "miss", "cach"]


def test_blank_text_has_no_terms():
    assert analyze(" \n") == ""
    assert analyze_query("") == []


def test_a_very_long_word_is_cut_and_still_found():
    blob = "x" * 10_000
    assert len(analyze(blob)) == MAX_TERM_LENGTH
    assert finds(blob, blob)


@pytest.mark.parametrize(
    ("query", "text", "expected"),
    [
        ("deploy", "We deployed; Deploying.", ["deployed", "Deploying"]),
        ("block", "call readBlock()", ["Block"]),
        ("readBlock", "call read_block()", ["read_block"]),
        ("c++", "🐟 \ud800 in C++.", ["C++"]),
        ("データ", "古いﾃﾞｰﾀを消す", ["ﾃﾞｰﾀ"]),
        ("redis", "㍿のＲｅｄｉｓです", ["Ｒｅｄｉｓ"]),
        ("cafe", "a cafe\u0301!", ["cafe\u0301"]),
        ("absent", "nothing here", []),
    ],
)
def test_spans_point_into_the_original_text(query, text, expected):
    assert highlighted(query, text) == expected


@given(any_text)
def test_any_text_gives_clean_terms_that_its_own_query_finds(text):
    joined = analyze(text)
    terms = joined.split()
    assert " ".join(terms).encode() == joined.encode()
    assert all(len(term) <= MAX_TERM_LENGTH for term in terms)
    assert set(analyze_query(text)) <= set(terms)
    assert bool(analyze_query(text)) == bool(terms)


@given(any_text)
def test_spans_are_sorted_apart_and_inside_any_text(text):
    edges = [edge for span in spans(text, set(analyze(text).split())) for edge in span]
    assert edges == sorted(set(edges))
    assert all(0 <= edge <= len(text) for edge in edges)


def test_importing_the_analyzer_does_not_load_tantivy():
    code = "import sys, goldenfish.core.text.analyzer; sys.exit('tantivy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
