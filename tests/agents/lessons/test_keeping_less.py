"""What a session leaves in the store, and what it never does."""

import re

import pytest

from goldenfish.core.failures.reading import error_line
from goldenfish.core.secrets import PRIVATE, without_home, without_private
from goldenfish.core.secrets.redaction import Redactor
from goldenfish.formats.harnesses.shell import without_written_text
from tests.agents.lessons.sessions import INSTALLING, Session, failed, ran
from tests.core.secrets.made_up import redact
from tests.project import holders, one

HIDDEN = "Wk4" + "pR7vNc28sQx"


def stored(project):
    turns = sorted(project.open().list(kind="turn", limit=100).records, key=lambda turn: turn.seq)
    return [(turn.role, turn.name, turn.text) for turn in turns]


def test_a_session_leaves_commands_outcomes_paths_and_failures_and_no_other_text(project):
    session = Session(project)
    session.call("Read", {"file_path": "a.py"}, HIDDEN, True)
    session.call("Grep", {"pattern": HIDDEN, "path": "src"}, HIDDEN, True)
    session.call("Read", {"file_path": "b.py"}, HIDDEN, True)
    session.call("Write", {"file_path": "c.py", "content": HIDDEN}, HIDDEN, True)
    session.call("Bash", {"command": f"apply_patch <<END\n*** Add File: p.py\n+{HIDDEN}\nEND"}, "Done", True)
    session.call("mcp__browser__type", {"text": HIDDEN}, f"Could not type {HIDDEN}\nLog: {HIDDEN}", False)
    session.records(
        ran(f"cat > d.txt <<'END'\n{HIDDEN}\nEND", HIDDEN),
        ran("printenv KEY", HIDDEN),
        ran("cat g", HIDDEN),
        ran("make | tail", HIDDEN),
        ran("git diff", HIDDEN),
        failed("cat e f", f"error: {HIDDEN}\ncat: f: No such file or directory"),
        failed("make", f"using {HIDDEN}\nmain.c:3:1: error: unknown type name 'x'"),
    )
    assert stored(project) == [
        ("tool", "Read", "Read: a.py\nb.py"),
        ("tool", "Write", "Write: c.py"),
        ("tool", "Bash", "Bash: p.py"),
        ("tool", "mcp__browser__type", "mcp__browser__type\n[failed]"),
        ("tool", None, "Could not type …"),
        ("tool", "Bash", "Bash: cat > d.txt <<'END'\n…\nEND\n[passed]"),
        ("tool", "Bash", "Bash: printenv KEY\n[passed]"),
        ("tool", "Bash", "Bash: cat g\ngit diff\n[passed]"),
        ("tool", "Bash", "Bash: make | tail\n[unknown]"),
        ("tool", "Bash", "Bash: cat e f\n[failed]"),
        ("tool", None, "cat: f: No such file or directory"),
        ("tool", "Bash", "Bash: make\n[failed]"),
        ("tool", None, "main.c:3:1: error: unknown type name 'x'"),
    ]
    assert holders(project, HIDDEN) == []


@pytest.mark.parametrize(
    ("command", "kept"),
    [
        ("cat <<-A >a; cat <<B >b\nx\n\tA\ny\nB\nmake", "cat <<-A >a; cat <<B >b\n…\nA\nB\nmake"),
        ('tee a <<"the end"\nx\nnever closed', 'tee a <<"the end"\n…'),
        ("apply_patch '*** Begin Patch\n+x\n*** End Patch'", "apply_patch '…'"),
        ("echo 'x; y' z >> a && printf x | sudo tee b", "echo … >> a && printf … | sudo tee b"),
        ("cat > a <<< 'x y'", "cat > a <<< …"),
        ("echo done >&2; echo $((1 << 2)) > /dev/null", "echo done >&2; echo $((1 << 2)) > /dev/null"),
    ],
)
def test_the_text_that_a_command_writes_is_left_out(command, kept):
    assert without_written_text(command) == without_written_text(kept) == kept


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("a <private>x</private> b <PRIVATE>y\nz</Private> c", "a # b # c"),
        ("a <private>x <private>y</private> z</private> b", "a # b"),
        ("a <private>x <private>y</private> z", "a #"),
        ("a &lt;private&gt;x", "a #"),
        ("Use `<private>` for a privateer", "Use `<private>` for a privateer"),
    ],
)
def test_private_text_gives_way_to_a_marker(text, kept):
    assert without_private(text) == kept.replace("#", PRIVATE)


def test_private_text_reaches_no_file(project):
    session, memory = Session(project), project.open()
    for text in (f"<private>Hello. Remember this: {HIDDEN} is ill.</private>", f"Repair the export <private>{HIDDEN}"):
        session.write("user", {"type": "text", "text": text})
    session.write("assistant", {"type": "text", "text": f"Done.\n<private>\n{HIDDEN}.\n</private>"})
    session.use("TodoWrite", {"todos": [{"content": f"Call <private>{HIDDEN}", "status": "pending"}]})
    session.fails(f"make WHO='<private>{HIDDEN}</private>'", f"<private>\nfatal: {HIDDEN}\n</private>")
    session.ends()
    memory.turns.add(f"<private>{HIDDEN}")
    memory.learn.fact(f"The patient is <private>{HIDDEN}</private>")
    assert ("user", None, f"Repair the export {PRIVATE}") in stored(project)
    assert (holders(project, HIDDEN), memory.review.list().proposals) == ([], [])


def test_a_log_that_prints_the_tag_is_not_cut_short():
    assert redact("open <private>: denied")[0] == "open <private>: denied"


@pytest.mark.parametrize(
    "margin", ["{:6}\t", "{:6}→", "{:05}| ", "{}: ", "{}-", "k8s/a-b.yaml-{}-", "a.yaml:", "+", "-"]
)
@pytest.mark.parametrize(
    "text",
    [
        f"env:\n  - name: DB_PASSWORD\n    value: {HIDDEN}",
        f"kind: Secret\nstringData:\n  conn: {HIDDEN}",
        f"-----BEGIN {'PRIVATE'} KEY-----\n{HIDDEN * 4}\n{HIDDEN * 4}",
        f"port 6379\nrequirepass {HIDDEN}",
    ],
)
def test_a_margin_hides_no_secret(margin, text):
    shown = "\n".join(margin.format(number) + line for number, line in enumerate(text.split("\n"), 8))
    assert HIDDEN not in redact(shown)[0]


def test_no_cut_parts_a_secret_from_its_name(project):
    session = Session(project)
    for padding in range(5975, 5995, 2):
        session.write("user", {"type": "text", "text": f"{'a ' * 30_000}password: {HIDDEN} {'b' * (19_000 + padding)}"})
    session.records(*(ran(f"run {'a ' * 400}--token {HIDDEN} {'b' * size}") for size in range(275, 290)))
    assert holders(project, HIDDEN) == []


@pytest.mark.parametrize(
    ("log", "line"),
    [
        ("row 7\nValueError: no user 'Ann Lee' at ann@shop.example", "ValueError: no user '…' at …"),
        ("error: card 4000 0566 5566 5556 declined for (name)=(Ann)", "error: card … declined for (name)=(…)"),
        ("ModuleNotFoundError: No module named 'yaml.cyaml'", "ModuleNotFoundError: No module named 'yaml.cyaml'"),
    ],
)
def test_the_line_that_is_shared_has_no_data(log, line):
    assert error_line(log, Redactor(())) == line


def test_a_fix_takes_only_the_line_that_the_hook_showed_and_is_found_by_the_whole_log(project):
    session, memory = Session(project), project.open()
    log = f"loading {HIDDEN}\npsycopg.OperationalError: the database refused a connection to the ledger"
    for _ in range(3):
        session.fails("make load", log)
    request = session.passes("make load")
    fix = one(
        memory, memory.learn.fix("No ledger", from_failure=re.search(r"--from (\w+)", request)[1], solution="Up").id
    )
    assert (fix.error, fix.error in request, holders(project, HIDDEN)) == (log.split("\n")[1], True, [])
    assert fix.id in Session(project, "s2").fails("make load", log)


def test_a_home_folder_may_be_anywhere():
    text = "/srv/ann/bin/x file:///srv/ann/y /srv/anna/z /home/bo/w, in /srv/ann."
    assert without_home(text, "/srv/ann/") == "~/bin/x file://~/y /srv/anna/z ~/w, in ~."
    assert without_home("/usr/bin / x", "/") == "/usr/bin / x"


def test_an_error_that_was_piped_in_names_no_home_folder(project):
    fix = project.json("learn", "fix", "No key", "--error", "-", feed="/srv/ann/x: denied", env={"HOME": "/srv/ann"})
    assert one(project.open(), fix["id"]).error == "~/x: denied"


def test_stored_outcomes_teach_what_the_steps_did(project):
    session, memory = Session(project), project.open()
    for step in (*INSTALLING[:2], ran("npm test", "")):
        session.call("Bash", {"command": step.text}, step.output, step.passed)
    memory.import_file(session.transcript)
    assert len(memory.reflect().proposed) == 1
