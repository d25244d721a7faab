from tests.project import holders, ids

SECRET = "ghp_" + "a1B2c3D4e5F6g7H8i9J0" * 2


def test_doctor_finds_what_is_wrong_mends_what_is_safe_and_deletes_nothing(repo):
    memory = repo.open()
    code = repo.write("app.py", "x = 1\n")
    kept = memory.learn.fact("x is one", files=["app.py"]).id
    assert repo.json("doctor")["ok"]
    code.write_text("x = 2\n")
    repo.append(
        "castle/facts.jsonl",
        f'not json\n{{"text": "key {SECRET}"}}\n{{"text": "successor", "supersedes": "nothing"}}\n',
    )
    repo.append(
        "castle/troubleshooting_guide.jsonl",
        '<<<<<<< HEAD\n{"title": "ours"}\n=======\n{"title": "theirs"}\n>>>>>>> b\n',
    )
    repo.write(".memory/bubble/other.json", "{")
    (repo.store / ".gitignore").unlink()
    (repo.store / ".cache/index/meta.json").write_text("garbled")
    report = repo.json("doctor", status=1)
    mendable = {"bad_line", "conflict_marker", "secret", "damaged_bubble", "setup"}
    assert {problem["code"] for problem in report["problems"]} == mendable | {"dangling_link", "stale_anchor"}
    assert [advice["code"] for advice in report["advice"]] == ["index"]
    assert {fixed["code"] for fixed in repo.json("doctor", "--fix", status=1)["fixed"]} == mendable
    assert sorted(data for path, data in repo.files().items() if path.startswith("set_aside")) == [b"not json\n", b"{"]
    assert (holders(repo, SECRET), len(memory.list().records), kept in ids(memory.list().records)) == ([], 5, True)
