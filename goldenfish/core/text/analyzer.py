"""Turns text into search terms, the same way for the index, for queries and for highlighting.

Every process loads this module and a rebuild passes the whole store through it. So it uses no regular expression:
text is cut into chunks at ASCII punctuation, and each distinct chunk is worked out once and remembered.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import cache, lru_cache
from itertools import groupby
from unicodedata import category, normalize

# Raise this whenever `analyze` would answer differently: an index built with another version is rebuilt.
VERSION = 1

MAX_TERM_LENGTH = 64
# Past this many chunks the memo starts again, which bounds its memory in a large rebuild.
_MAX_REMEMBERED = 400_000
# A version or a size (python3, 64MB) has parts worth finding. A word with more cuts at digits than this is a hash.
_MOST_DIGIT_CUTS = 2
# A character fuses with at most this many before it when text is normalised.
_LONGEST_FUSION = 3

# These stay in the index, so that a query made of nothing else can still find them.
_STOP_WORDS = frozenset(
    """
    a about after again all also am an and any are as at be because been before being between both but by can
    could did do does doing during each for from had has have
    having he her here hers herself him himself his how i if in into is it its itself just many me might more most
    much my myself no nor not of on or other our ours ourselves own same she should so some such than that the
    their theirs them themselves then there these they this those through to too until us very was we were
    what when where which while who whom whose why will with would you your yours yourself
    """.split()  # noqa: SIM905
)
_CLITICS = ("s", "t", "m", "d", "re", "ve", "ll")

# Forms that no stemmer can reach. Those that are also common words of their own (left, bit, rose) are left out.
_IRREGULAR = {
    form: forms[0]
    for forms in map(
        str.split,
        """
        become became, begin began begun, break broke broken, bring brought, build built, buy bought, catch caught,
        child children, choose chose chosen, come came, draw drew drawn, drink drank, drive drove driven, eat ate eaten,
        fall fell fallen, feed fed, feel felt, fight fought, find found, fly flew flown, forget forgot forgotten,
        freeze froze frozen, get got gotten, give gave given, go went gone goes, grow grew grown, hang hung, hear heard,
        hide hid hidden, hold held, index indices, keep kept, know knew known, lead led, lose lost, make made, man men,
        mean meant, meet met, overwrite overwrote overwritten, pay paid, rebuild rebuilt, rewrite rewrote rewritten,
        ride rode ridden, run ran, say said, see saw seen, sell sold, send sent, shoot shot, show shown, sing sang sung,
        sit sat, sleep slept, speak spoke spoken, spend spent, stand stood, steal stole stolen, swim swam,
        take took taken, teach taught, tell told, think thought, throw threw thrown, understand understood,
        wake woke woken, wear wore worn, win won, woman women, write wrote written
        """.split(","),  # noqa: SIM905
    )
    for form in forms[1:]
}

# The scripts that are written without spaces. The last three are Thai and Lao, Burmese, and Khmer.
_UNSPACED = (
    ("hiragana", "\u3040", "\u309f"),
    ("katakana", "\u30a0", "\u31ff"),
    ("kanji", "\u3005", "\u3007"),
    ("kanji", "\u3400", "\u9fff"),
    ("kanji", "\U00020000", "\U0003ffff"),
    ("hangul", "\uac00", "\ud7a3"),
    ("other", "\u0e00", "\u0eff"),
    ("other", "\u1000", "\u109f"),
    ("other", "\u1780", "\u17ff"),
)

# Symbols from here on are pictographs, such as ✅ and 🐟. Those before it are box-drawing and technical signs.
_FIRST_PICTOGRAPH = "\u2600"
_REPLACEMENT_CHARACTER = "\ufffd"

# Punctuation that can belong to a word: read_block, don't, C++, C#.
_JOINERS = "_'’+#"
_CHUNK_BYTES = bytes(b if b > 127 or chr(b).isalnum() or chr(b) in _JOINERS else 32 for b in range(256))

# A term, where it starts and ends, and whether it is a stop word.
_Token = tuple[str, int, int, bool]


def analyze(text: str) -> str:
    """Return the terms of a text in order, joined by single spaces. One with no word, such as `:-)`, gives itself."""
    terms = " ".join(filter(None, map(_TERMS.__getitem__, _blanked(text).split())))
    return terms or " ".join(run[:MAX_TERM_LENGTH] for run in text.split() if run.isprintable())


def analyze_query(text: str) -> list[str]:
    """Return the terms of a query in order, repeats included. Stop words count only when there is nothing else."""
    terms = " ".join(map(_CONTENT_TERMS.__getitem__, _blanked(text).split())).split()
    return terms or analyze(text).split()


def forget_words() -> None:
    """Free the memory of the words that have been worked out, which is tens of megabytes after a rebuild."""
    _TERMS.clear()
    _term.cache_clear()


def stems(words: Iterable[str]) -> set[str]:
    """Return the terms of plain lower-case words."""
    return set(map(_term, words))


def words_in(line: str) -> Iterator[tuple[str, str]]:
    """Yield each word with its script. Where there are no spaces, a word is a run of one script."""
    for script, run in groupby(normalize("NFKC", line), lambda each: "spaced" if each in _JOINERS else script_of(each)):
        if script and (word := "".join(run).strip("'’_")):
            yield word, script


@cache
def script_of(character: str) -> str:
    """Name the script of a letter, a mark or a number, which is "spaced" for Latin and its like. All else has none."""
    is_variation_selector = "\ufe00" <= character <= "\ufe0f" or character >= "\U000e0100"
    if category(character)[0] not in "LMN" or is_variation_selector:
        return ""
    return next((script for script, first, last in _UNSPACED if first <= character <= last), "spaced")


def spans(text: str, wanted: set[str]) -> list[tuple[int, int]]:
    """Return the sorted, merged ranges of `text` whose terms are in `wanted`."""
    found: list[tuple[int, int]] = []
    offset = 0
    for chunk in _blanked(text).decode().split(" "):
        if not wanted.isdisjoint(_TERMS[chunk.encode()].split()):
            edges = _original_offsets(chunk)
            found += [
                (offset + edges[start], offset + max(edges[end], edges[end - 1] + 1))
                for term, start, end, _ in _tokens(chunk)
                if term in wanted
            ]
        offset += len(chunk) + 1
    merged: list[tuple[int, int]] = []
    for start, end in sorted(found):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return merged


def _blanked(text: str) -> bytes:
    """Put a space for each ASCII separator and lone surrogate, so that every character keeps its place."""
    return text.encode(errors="replace").translate(_CHUNK_BYTES)


def _original_offsets(chunk: str) -> list[int]:
    """Map each place in the normalised chunk, and its end, to the place in the chunk as it was written."""
    if chunk.isascii():
        return list(range(len(chunk) + 1))
    offsets: list[int] = []
    for at, character in enumerate(chunk):
        # A character may fuse with those before it (ｶﾞ) or expand (㍿).
        before = chunk[max(0, at - _LONGEST_FUSION) : at]
        offsets += [at] * (len(normalize("NFKC", before + character)) - len(normalize("NFKC", before)))
    size = len(normalize("NFKC", chunk))
    # Normalising piece by piece can give another length than normalising the whole, so the list is made to fit.
    padded = offsets + [len(chunk) - 1] * size
    return [*padded[:size], len(chunk)]


class _Shapes(dict[int, str]):
    """A `str.translate` table from a character to its class.

    `A`, `a`, `0`: capital, other letter, digit. `I`: ideograph. `k`: other unspaced letter. `*`: pictograph.
    A joiner stands for itself, and a space for all that separates words.
    """

    def __missing__(self, code: int) -> str:
        shape = self[code] = _shape_of(chr(code))
        return shape


def _shape_of(character: str) -> str:
    if character in _JOINERS:
        return character.replace("’", "'")
    kind = category(character)
    if kind == "So" and character >= _FIRST_PICTOGRAPH and character != _REPLACEMENT_CHARACTER:
        return "*"
    script = script_of(character)
    if script == "spaced":
        return {"Nd": "0", "Nl": "0", "No": "0", "Lu": "A"}.get(kind, "a")
    # A Han character or a Hangul syllable can be a word alone, and a kana or a Thai letter cannot.
    return {"": " ", "kanji": "I", "hangul": "I"}.get(script, "k")


_SHAPES = _Shapes()
# From a class to its way of writing: `w` for words between spaces, `u` for unspaced text.
_SCRIPTS = str.maketrans("Aa0_'+#Ik", "wwwwwwwuu")
_ACCENTS = dict.fromkeys(range(0x300, 0x370))


def _tokens(chunk: str) -> list[_Token]:
    """Cut a chunk into tokens, whose places refer to its NFKC form."""
    if chunk.isascii():
        return _spaced(chunk, chunk.translate(_SHAPES), 0)
    chunk = normalize("NFKC", chunk).replace("’", "'")
    shape = chunk.translate(_SHAPES)
    tokens: list[_Token] = []
    start = 0
    for script, run in groupby(shape.translate(_SCRIPTS)):
        end = start + len(list(run))
        if script == "w":
            tokens += _spaced(chunk[start:end], shape[start:end], start)
        elif script == "u":
            tokens += _unspaced(chunk, shape, start, end)
        elif script == "*":
            tokens += [(chunk[at], at, at + 1, False) for at in range(start, end)]
        start = end
    return tokens


def _unspaced(chunk: str, shape: str, start: int, end: int) -> Iterator[_Token]:
    """Overlapping pairs stand in for words, which only a dictionary could find."""
    for at in range(start, end):
        if shape[at] == "I" or end - start == 1:
            yield chunk[at], at, at + 1, False
        if at + 1 < end:
            yield chunk[at : at + 2], at, at + 2, False


def _spaced(text: str, shape: str, offset: int) -> list[_Token]:
    """Cut a run of letters, digits and joiners into words. `shape` has the class of each of its characters."""
    if "'" not in shape and "+" not in shape and "#" not in shape:
        return _identifier(text, shape, offset)
    tokens: list[_Token] = []
    start = 0
    for piece in shape.replace("'", " ").replace("+", " ").replace("#", " ").split(" "):
        end = start + len(piece)
        word = text[start:end]
        follows_apostrophe = start > 1 and text[start - 1] == "'" and text[start - 2].isalnum()
        if follows_apostrophe and word.lower() in _CLITICS:
            pass  # the end of "it's" or "we've" is no term
        elif word[-1:] in ("n", "N") and text[end : end + 2].lower() == "'t":  # "don't" is one stop word
            tokens.append((_term(word + "t"), offset + start, offset + end + 2, True))
        elif sign := _language_sign(word, text[end : end + 3]):
            tokens.append((word.lower() + sign, offset + start, offset + end + len(sign), False))
        elif word:
            tokens += _identifier(word, piece, offset + start)
        start = end + 1
    return tokens


def _language_sign(word: str, following: str) -> str:
    """Find the `++` of C++ or g++ and the `#` of C# or F#, but not those of `count++` or `Class#method`."""
    if word.lower() in ("c", "g", "clang", "libc", "libstdc") and following.startswith("++"):
        return "++"
    return "#" if word.lower() in ("c", "f") and following.startswith("#") and not following[1:2].isalpha() else ""


def _identifier(word: str, shape: str, offset: int) -> list[_Token]:
    """Give a word as it is, and an identifier whole and in parts, so that readBlock meets `read block`."""
    # A bar goes into the shape at each cut: read|Block, HTTP|Server, utf8|Decode, read|_|block.
    cuts = shape.replace("aA", "a|A").replace("AAaa", "A|Aaa").replace("0Aa", "0|Aa").replace("_", "|_|")
    if "0" in shape and (by_digits := _cut_at_digits(cuts)).count("|") <= cuts.count("|") + _MOST_DIGIT_CUTS:
        cuts = by_digits
    tokens: list[_Token] = []
    start = 0
    for piece in cuts.split("|"):
        end = start + len(piece)
        if piece and piece != "_" and (term := _term(part := word[start:end])):
            tokens.append((term, offset + start, offset + end, part.lower() in _STOP_WORDS))
        start = end
    if len(tokens) > 1:
        tokens.insert(0, (_term(word.replace("_", "")), tokens[0][1], tokens[-1][2], False))
    return tokens


def _cut_at_digits(shape: str) -> str:
    return shape.replace("a0", "a|0").replace("A0", "A|0").replace("0a", "0|a").replace("0A", "0|A")


@lru_cache(maxsize=1 << 16)  # the parts of identifiers come again and again
def _term(word: str) -> str:
    """Strip one word of its case, accents and inflection."""
    word = word.casefold()
    if not word.isascii():
        word = normalize("NFC", normalize("NFD", word).translate(_ACCENTS))
    if len(word) > MAX_TERM_LENGTH or not word.isalpha():
        return word[:MAX_TERM_LENGTH]
    return _stemmer()(_IRREGULAR.get(word, word))[0]


@cache
def _stemmer() -> Callable[[str], list[str]]:
    import tantivy  # Here, so that a command that searches nothing does not pay to load it.

    return (
        tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.raw()).filter(tantivy.Filter.stemmer("english")).build().analyze
    )


class _Memo(dict[bytes, str]):
    """From a chunk to its terms, joined by spaces. A hit runs no Python code, which is what makes a rebuild fast."""

    def __init__(self, *, with_stop_words: bool) -> None:
        self.with_stop_words = with_stop_words

    def __missing__(self, chunk: bytes) -> str:
        if chunk.isdigit():
            terms = chunk[:MAX_TERM_LENGTH].decode()
        elif self.with_stop_words and chunk.isalpha() and (chunk.islower() or chunk.istitle() or chunk.isupper()):
            terms = _term(chunk.decode())
        else:
            tokens = _tokens(chunk.decode())
            terms = " ".join([term for term, _, _, is_stop in tokens if self.with_stop_words or not is_stop])
        if len(self) >= _MAX_REMEMBERED:
            self.clear()
        # A longer chunk is a sentence of Japanese or a blob, and will not come again.
        if len(chunk) <= MAX_TERM_LENGTH:
            self[chunk] = terms
        return terms


_TERMS = _Memo(with_stop_words=True)
_CONTENT_TERMS = _Memo(with_stop_words=False)
