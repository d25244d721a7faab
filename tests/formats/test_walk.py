import io
import json
import subprocess
import sys

import pytest

from goldenfish.core.errors import GoldenfishError

FACT = {"kind": "fact", "text": "金魚 swim", "id": "abc", "prev": ["1"], "sum": "2"}
LINE = json.dumps(FACT, ensure_ascii=False)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("text", [f"\r\n{LINE}\r\n{LINE}", json.dumps([FACT, FACT], indent=2)])
def test_our_records_pass_untouched_however_they_were_saved(folder, encoding, text):
    assert folder.bodies("export", text.encode(encoding)) == [FACT, FACT]


@pytest.mark.parametrize("first", ["# My export", '{"kind": "fa', "[2026] notes"])
def test_a_bad_first_line_is_reported_and_the_rest_kept(folder, first):
    bodies, skips = folder.read(folder.save("a.jsonl", f"{first}\n{LINE}\n7\n"))
    assert bodies == [FACT]
    assert [skip.line for skip in skips] == [1, 3]


def test_a_title_above_indented_json_costs_only_the_title(folder):
    bodies, skips = folder.read(folder.save("a.json", f"Export\n\n{json.dumps([FACT], indent=2)}"))
    assert (bodies, len(skips)) == ([FACT], 1)


def test_json_pasted_with_its_code_fence_is_read(folder):
    assert folder.bodies("a.json", f"```json\n{json.dumps([FACT], indent=2)}\n```\n") == [FACT]


def test_an_empty_file_is_reported(folder):
    assert [skip.reason for skip in folder.read(folder.save("a.jsonl", ""))[1]] == ["the file is empty"]


def test_standard_input_is_read_past_what_detection_looked_at(folder, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(f"{LINE}\n".encode() * 5000)))
    assert folder.read("-") == ([FACT] * 5000, [])


@pytest.mark.parametrize(
    ("name", "content", "code", "cause"),
    [
        ("a.json", '{"name": "app"}', "unknown_format", "jsonl, adr, markdown"),
        ("a.png", b"\x89PNG\r\n\x00\x00", "unknown_format", "mcp-memory"),
        ("a.md", "# 規約\n".encode("cp932"), "bad_file", "not UTF-8"),
        ("a.md", "# 規約\n".encode("utf-16")[:-1], "bad_file", "not valid UTF-16"),
        ("a.jsonl", LINE.encode("cp932"), "bad_file", "not UTF-8"),
        ("a.jsonl.zst", b"\x28\xb5\x2f\xfd", "bad_file", "zstd -d"),
    ],
)
def test_an_unreadable_file_is_an_error_when_named_and_a_skip_in_a_folder(folder, name, content, code, cause):
    with pytest.raises(GoldenfishError, match=cause) as caught:
        folder.read(folder.save(name, content))
    assert caught.value.code == code
    [skip] = folder.read(folder.path)[1]
    assert ("no record in any file" if name == "a.png" else cause) in skip.reason


def test_a_missing_path_is_not_found(folder):
    with pytest.raises(GoldenfishError) as caught:
        folder.read(folder.path / "nothing")
    assert caught.value.code == "not_found"


def test_a_folder_is_read_in_order_without_its_clutter(folder):
    for name in ("b.md", "a/z.md", "LICENSE.md", "x.py", ".memory/a.md", "node_modules/p/a.md", "../private.md"):
        folder.save(name, "Some words.\n")
    (folder.path / "same.md").symlink_to("b.md")
    (folder.path / "out.md").symlink_to("../private.md")
    bodies, skips = folder.read(folder.path)
    assert [body["source"] for body in bodies] == ["a/z.md", "b.md"]
    assert [skip.reason for skip in skips] == ["a link that leads out of the folder"]


def test_files_outside_the_project_get_distinct_refs_that_name_no_folder(folder):
    one, two = (folder.bodies(f"../{name}/notes.md", "Words.\n")[0] for name in ("alice", "bob"))
    assert one["ref"] != two["ref"]
    assert "alice" not in str(one)


def test_the_route_for_hooks_loads_nothing_heavy():
    code = "import sys, goldenfish.formats.dialogue; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"yaml", "subprocess", "goldenfish.formats.detect"} & set(loaded)


def test_a_relative_path_starts_at_the_callers_folder_and_is_reported_as_typed(folder):
    folder.save("docs/a.md", "Words.\n")
    folder.save("docs/b.md", "")
    bodies, skips = folder.read("docs")
    assert ([body["source"] for body in bodies], [skip.path for skip in skips]) == (["docs/a.md"], ["docs/b.md"])


def test_a_document_that_cannot_be_read_is_named(folder):
    for name in ("a.md", "plan.org", "0001-cache.txt", "requirements.txt"):
        folder.save(name, "Words.\n")
    assert [skip.path for skip in folder.read(".")[1]] == ["./0001-cache.txt", "./plan.org"]


@pytest.mark.parametrize(("name", "text"), [("notes.txt", "Words.\n"), ("a.md", "# Only a title\n")])
def test_a_folder_that_gives_nothing_says_so(folder, name, text):
    folder.save(f"docs/{name}", text)
    bodies, [skip] = folder.read("docs")
    assert (bodies, skip.path, ".adoc" in skip.reason) == ([], "docs", True)
