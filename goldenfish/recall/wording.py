"""The words of a question, and how much each says about its topic before any store is asked."""

from collections.abc import Iterator
from itertools import groupby
from math import sqrt
from unicodedata import normalize

from goldenfish.text.analyzer import analyze, analyze_query

# Japanese is indexed by characters and pairs of them. These weights keep a sentence's grammar from outweighing its
# topic, where a word in kanji, such as 設定, weighs 1.
_HIRAGANA = 0.15
_ACROSS_SCRIPTS = 0.3
_KATAKANA_PAIR = 0.45
_KANJI_ALONE, _KANJI_IN_WORD = 0.6, 0.2
# Most words in kanji have two characters, so the middle pair of 環境変数 is a seam between words.
_SEAM = 0.4
_LONGEST_COMPOUND = 6
# A longer run of katakana is often two words.
LONGEST_SIMPLE_WORD = 5

# Words that frame a question, and could frame one on any topic.
_FRAMING = 0.5
_FRAMING_WORDS = frozenset(
    """
    able actually anything away ever get give go happen instead keep know let like look make may mean must need off
    often one only out over please put really say see something still take tell thing try under up use want way whether
    without work
    何 使 教 理由 方法 場合 必要 意味 原因 結局 全部
    """.split()  # noqa: SIM905
)

_SCRIPTS = (
    ("hiragana", "\u3041", "\u309f"),
    ("katakana", "\u30a1", "\u30fa"),
    ("katakana", "\u30fc", "\u30ff"),
    ("kanji", "\u3400", "\u9fff"),
    ("kanji", "\u3005", "\u3007"),
    ("hangul", "\uac00", "\ud7a3"),
    ("unspaced", "\u0e00", "\u17ff"),
)


def words_in(line: str) -> Iterator[tuple[str, str]]:
    """Yield each word with its script. Where there are no spaces, a word is a run of one script."""
    for script, run in groupby(normalize("NFKC", line), script_of):
        if script and (word := "".join(run).strip("'’_")):
            yield word, script


def script_of(character: str) -> str:
    """Name a character's script. It is "spaced" for Latin and its like, and empty for what separates words."""
    if not character.isascii():
        for script, first, last in _SCRIPTS:
            if first <= character <= last:
                return script
    return "spaced" if character.isalnum() or character in "_'’+#" else ""


def term_weights(line: str) -> dict[str, float]:
    """Weigh a line's terms by their form alone. An ordinary word weighs 1."""
    weights: dict[str, float] = {}
    for word, script in words_in(line):
        factor = _FRAMING if is_framing(word) else 1
        for term, weight in _weighed(word, script).items():
            weights[term] = max(factor * weight, weights.get(term, 0.0))
    return weights


def default_weight(term: str) -> float:
    """Weigh a term that lies in no one word, or whose word was not read."""
    return _ACROSS_SCRIPTS if is_grammar(term) else 1


def is_grammar(term: str) -> bool:
    """Tell whether a term has hiragana in it, or straddles two words of Japanese."""
    if term.isascii():
        return False
    scripts = set(map(script_of, term))
    return "hiragana" in scripts or len(scripts) > 1


def is_framing(word: str) -> bool:
    return word.lower() in _FRAMING_WORDS or analyze(word) in _FRAMING_WORDS


def _weighed(word: str, script: str) -> dict[str, float]:
    terms = analyze_query(word)
    if script == "hiragana":
        return dict.fromkeys(terms, _HIRAGANA)
    if script == "katakana":
        return dict.fromkeys(terms, _KATAKANA_PAIR)
    if script == "kanji":
        return _weighed_kanji(word)
    # An identifier is sought whole and in parts, and must not count as several words for that.
    return {term: 1 / sqrt(len(terms)) for term in terms} if script == "spaced" else {}


def _weighed_kanji(word: str) -> dict[str, float]:
    if len(word) == 1:
        return {word: _KANJI_ALONE}
    weights = dict.fromkeys(word, _KANJI_IN_WORD)
    for at in range(len(word) - 1):
        is_seam = at % 2 == 1 and len(word) <= _LONGEST_COMPOUND
        weights[word[at : at + 2]] = _SEAM if is_seam else 1
    return weights
