from tests.project import holders, ids

SECRET = "ghp_" + "a1B2c3D4e5F6g7H8i9J0" * 2


def test_doctor_finds_what_is_wrong_repairs_what_is_safe_and_deletes_nothing(repo):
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
    repairable = {"bad_line", "conflict_marker", "secret", "damaged_bubble", "setup"}
    assert {problem["code"] for problem in report["problems"]} == repairable | {"dangling_link", "stale_anchor"}
    assert [advice["code"] for advice in report["advice"]] == ["index"]
    assert {fixed["code"] for fixed in repo.json("doctor", "--fix", status=1)["fixed"]} == repairable
    assert sorted(data for path, data in repo.files().items() if path.startswith("set_aside")) == [b"not json\n", b"{"]
    assert (holders(repo, SECRET), len(memory.list().records), kept in ids(memory.list().records)) == ([], 5, True)


def test_bad_lines_are_listed_by_path_whichever_file_was_read_last(project, memory):
    paths = [f"gravel/context_pages/{name}.jsonl" for name in "abc"]
    for path in (paths[1], paths[2], paths[0]):
        project.append(path, "not json\n")
        warnings = memory.recall("anything").warnings
    assert [warning.partition(":")[0] for warning in warnings] == paths
    assert [problem.path for problem in memory.doctor().problems] == paths


def test_links_are_listed_by_path_however_the_file_system_lists_them(project, memory):
    for name in "cfadbe":
        (project.store / f"castle/{name}.md").symlink_to("elsewhere")
    paths = [f"castle/{name}.md" for name in "abcdef"]
    assert [warning.split()[0] for warning in memory.recall("anything").warnings] == paths
    assert [problem.path for problem in memory.doctor().problems] == paths
