import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from goldenfish.core.errors import GoldenfishError
from goldenfish.core.text.decoding import decode_text, to_utf8
from goldenfish.core.text.jsonl import is_appendable, read_lines

ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"]


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_every_unicode_encoding_gives_the_same_text(encoding):
    data = "# 金魚 🐟\r\nswim\r\n".encode(encoding)
    assert decode_text(data, "a.md") == "# 金魚 🐟\nswim\n"
    assert to_utf8(data) == "# 金魚 🐟\r\nswim\r\n".encode()


@pytest.mark.parametrize(
    "data",
    ["a\n\n規約".encode("cp932"), b"\xef\xbb\xbfa\n\n\xe9t\xe9", "上\n\nb".encode("utf-16")[:-1]],
    ids=["Shift_JIS", "Windows-1252 after a mark", "UTF-16 cut short"],
)
def test_bad_bytes_are_refused_by_name_and_line(data):
    with pytest.raises(GoldenfishError, match=r"a\.md:3: not UTF-8"):
        decode_text(data, "a.md")


@given(st.binary(max_size=12))
def test_recoding_never_fails_and_leaves_the_bad_bytes_of_utf8_alone(data):
    assert isinstance(to_utf8(data), bytes)
    assert to_utf8(b"{}" + data) == b"{}" + data


@pytest.mark.parametrize(
    ("data", "values"),
    [
        (bytes(64) + b'\n{"a": 1}\n', [None, {"a": 1}]),
        ('{"a": "規約"}\n{"a": 1}\n'.encode("cp932"), [None, {"a": 1}]),
        ('{"a": 1}\n{"a": 2}'.encode("utf-16")[:-1], [{"a": 1}, None]),
    ],
    ids=["zeros left by a crash", "Shift_JIS", "UTF-16 cut short"],
)
def test_a_bad_line_spoils_only_itself(data, values):
    lines = list(read_lines(io.BytesIO(data)))
    assert [line.value for line in lines] == values
    assert [bool(line.problem) for line in lines] == [value is None for value in values]


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_only_utf8_can_be_appended_to(encoding):
    assert is_appendable('{"a": 1}\n'.encode(encoding)) == encoding.startswith("utf-8")
