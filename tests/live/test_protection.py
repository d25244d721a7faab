import os
import shlex
import stat
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path

import pytest
import redis
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from goldenfish.cli import help
from goldenfish.cli.table import COMMANDS
from goldenfish.live.access import Address
from goldenfish.live.doctor import exposure
from tests.live.servers import HOST, free_port
from tests.project import fails, found, holders, ids

pytestmark = pytest.mark.slow

OLD, NEW = "o" * 32, "n" * 32


def work(memory):
    memory.scopes.new("zanzibar/quokka")
    memory.tasks.start(memory.tasks.add("Feed the wombat").id)
    memory.sessions.save(next="Groom the alpaca")
    note = memory.notes.add("The narwhal is ill", shared=True, tags=["axolotl"], scope="zanzibar/quokka", type="task")
    return memory.learn.fact("The narwhal likes krill").id, note.id


def test_a_dump_of_an_encrypted_store_holds_no_plain_text(pair, team, server):
    alice, bob = pair
    key = alice.live.key().key
    team.use(server.url(), key)
    written = work(alice)
    words = ("zanzibar", "quokka", "wombat", "alpaca", "narwhal", "axolotl", "krill", "alice", "topic", "Tester", key)
    assert [word for word in words if word.encode() in server.dump()] == []
    assert ({*found(bob, "narwhal")}, bob.live.status().encrypted) == ({*written}, True)
    alice.turns.add(f"The key is {key}, and GOLDENFISH_LIVE_KEY={OLD}9f3b07ac")
    assert holders(alice.project, key) == holders(alice.project, OLD) == []
    sets = server.names("index:")
    server.client.flushall()
    team.use(server.url(), NEW)
    alice.live.sync()
    assert len(server.names("index:")) == len(sets) and not {*sets} & {*server.names("index:")}


def test_a_value_that_is_changed_or_moved_to_another_key_is_skipped(pair, team, server):
    alice, bob = pair
    team.use(server.url(), OLD)
    for agent in ("one", "two"):
        alice.project.open(agent=agent).live.sync()
    first, second = server.names("agent:")
    server.client.hset(second, "value", server.client.hget(first, "value"))
    plain = '{"agent": "x", "branch": null, "at": 1e99, "record": {"id": "a", "kind": "fact", "text": "Forged"}}'
    server.client.xadd("goldenfish:{shop}:lessons", {"value": plain})
    status = bob.live.status()
    assert (len(status.agents), "skipped 2" in status.warnings[0], found(bob, "forged")) == (1, True, [])


@pytest.mark.parametrize(
    ("theirs", "ours", "saying"),
    [(OLD, NEW, "wrong key"), (OLD, "", "is not set"), ("", NEW, "is not encrypted"), (OLD, "short", "under 32")],
)
def test_a_wrong_key_is_a_clear_error_and_nothing_is_sent(pair, team, server, theirs, ours, saying):
    alice, bob = pair
    team.use(server.url(), theirs)
    alice.live.sync()
    team.use(server.url(), ours)
    for needs_server in (bob.live.sync, bob.live.status, lambda: bob.tasks.take("t000")):
        with fails("bad_config", saying):
            needs_server()
    assert (saying in bob.learn.fact("The narwhal").warnings[0], server.names("lessons")) == (True, [])


def test_a_client_that_lost_its_key_does_not_refill_an_emptied_server_in_plain_text(pair, team, server):
    alice, bob = pair
    team.use(server.url(), OLD)
    work(alice)
    server.client.flushall()
    team.use(server.url())
    with fails("bad_config", "is not set"):
        alice.live.sync()
    assert server.names() == []
    bob.live.sync()
    with fails("bad_config", "is not set"):
        alice.live.sync()
    assert b"narwhal" not in server.dump()
    server.client.delete(*server.names("meta"))
    team.use(server.url(), OLD)
    alice.live.sync()
    assert len(found(bob, "narwhal")) == 2


def test_after_a_rotation_the_new_key_alone_reads_everything_and_the_old_one_nothing(pair, team, server):
    alice, bob = pair
    team.use(server.url(), OLD)
    lesson, note = work(alice)
    alice.tasks.take("t000")
    for keys in ((OLD, NEW), (NEW, OLD), (OLD, NEW)):
        team.use(server.url(), *keys)
        bob.live.sync()
    later = alice.learn.fact("The narwhal has a tusk").id
    team.use(server.url(), NEW)
    carol = team.member("carol")
    assert ({*found(carol, "narwhal")}, carol.warnings) == ({lesson, note, later}, [])
    assert (ids(carol.list(tags=["axolotl"]).records), carol.doctor().ok) == ([note], True)
    with fails("taken", "alice@topic"):
        carol.tasks.take("t000")
    assert server.client.xlen(server.names("lessons")[0]) == 2
    team.use(server.url(), OLD)
    with fails("bad_config", "wrong key"):
        alice.live.sync()


def test_a_reader_cannot_write_and_one_projects_user_cannot_read_anothers(pair, team, server):
    alice, bob = pair
    for role in ("reader", "writer"):
        server.client.execute_command(*shlex.split(alice.live.acl(role, role=role).command), ">secret")
    team.use(server.url(login="reader:secret@"))
    assert (found(bob, "narwhal"), bob.warnings) == ([], [])
    team.use(server.url(login="writer:secret@"), OLD)
    written = work(alice)
    alice.erase(alice.learn.fact("A slip").id)
    alice.notes.promote(alice.notes.add("Kept", shared=True, ttl="1h").id)
    alice.tasks.done(alice.tasks.take("t001").id)
    alice.show(written[1])
    team.use(server.url(login="writer:secret@"), NEW, OLD)
    assert (alice.live.sync().warnings, alice.doctor().ok) == ([], True)
    before = server.values()
    team.use(server.url(login="reader:secret@"), NEW)
    assert ({*found(bob, "narwhal")}, bob.warnings, bob.doctor().ok) == ({*written}, [], True)
    for write in (
        lambda: bob.tasks.take("t000"),
        lambda: bob.notes.add("No", shared=True),
        lambda: bob.notes.drop(written[1]),
    ):
        with fails("read_only"):
            write()
    assert "may only read" in bob.learn.fact("Waits").warnings[0]
    assert server.values() == before
    team.use(server.url("shop2", login="writer:secret@"))
    with fails("live_unavailable", "no access to the project shop2"):
        bob.live.sync()
    confined = redis.Redis(HOST, server.port, username="writer", password="secret", protocol=2)
    for command in (("KEYS", "*"), ("SCAN", 0), ("HGET", "goldenfish:{shop2}:meta", "key"), ("FLUSHALL",)):
        with pytest.raises(redis.exceptions.NoPermissionError):
            confined.execute_command(*command)


def test_connect_keeps_the_password_in_the_users_config_and_nowhere_else(team, servers):
    server = servers.start(password="s3cret/word")
    repo, url = team.repo, server.url(login=":s3cret%2Fword@")
    config = Path.home() / ".config/goldenfish/config.toml"
    wrong = repo.run("live", "connect", server.url(login=":s3cret-wrong@"), status=1)
    assert "refused the user's name or password" in wrong.err and not config.exists()
    outputs = [wrong, repo.run("live", "status", url, status=2), repo.run("live", "connect", "-", feed=url)]
    outputs += [repo.run(*line.split(), "--json") for line in ("live status", "doctor", "learn fact Hello", "status")]
    assert (url in config.read_text(), stat.S_IMODE(config.stat().st_mode)) == (True, 0o600)
    assert repo.worktree("topic").json("live", "status")["url"] == server.url()
    assert repo.clone("other").json("live", "status") == {
        "connected": False,
        "url": None,
        "encrypted": False,
        "agents": [],
        "outbox": 0,
    }
    server.kill()
    outputs.append(repo.run("live", "sync", status=1))
    assert ([each for each in outputs if "s3cret" in each.out + each.err], holders(repo, "s3cret")) == ([], [])
    repo.run("live", "disconnect")
    kept = [path for path in Path.home().rglob("*") if path.is_file() and b"s3cret" in path.read_bytes()]
    assert (kept, [*repo.store.glob(".cache/live*")]) == ([], [])
    with fails("live_unavailable", "has no live store"):
        repo.open().notes.add("Hello", shared=True)


def test_disconnecting_deletes_an_index_whose_reader_keeps_making_its_lock_file(team, servers, monkeypatch):
    repo = team.repo
    repo.run("live", "connect", servers.start().url())
    repo.run("note", "add", "A walrus", "--shared")
    repo.run("recall", "walrus")
    locks = list(repo.store.glob(".cache/live*/*/.tantivy-meta.lock"))
    assert locks
    rmdir = os.rmdir

    def rmdir_just_after_a_reader(*arguments, **options):
        for lock in locks:
            with suppress(FileNotFoundError):
                lock.touch()
        rmdir(*arguments, **options)

    monkeypatch.setattr(os, "rmdir", rmdir_just_after_a_reader)
    repo.open().live.disconnect()
    assert [*repo.store.glob(".cache/live*"), *repo.store.glob(".cache/old-*")] == []


def test_a_damaged_user_config_never_cuts_off_the_live_store_in_silence(team, servers):
    team.add_tasks(1)
    repo, config = team.repo, Path.home() / ".config/goldenfish/config.toml"
    repo.run("live", "connect", servers.start().url())
    config.write_text(config.read_text() + "[stores.team\n")
    for line in ("live status", "task next --take", "learn fact Hello", "recall Hello"):
        (warning,) = repo.run(*line.split()).err.splitlines()
        assert "live store" in warning and f"{config.name}: not valid TOML" in warning


def test_every_example_runs(team, server):
    examples = [each for name in COMMANDS if name.startswith("live") for each in help.examples(name)]
    for example in sorted(examples, key=lambda each: ("disconnect" in each, "live connect" not in each)):
        assert team.repo.run(*shlex.split(example.replace("6379", str(server.port)))[1:]).out


def certificate_in(folder):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "test")])
    draft = x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
    draft = draft.add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address(HOST))]), critical=False)
    pem = serialization.Encoding.PEM
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (path := folder / "tls.pem").write_bytes(secret + draft.sign(key, hashes.SHA256()).public_bytes(pem))
    return path


def test_tls_checks_the_servers_certificate_and_can_present_ours(team, servers, tmp_path):
    pem, port = certificate_in(tmp_path), free_port()
    servers.start(f"tls-port {port}", *(f"tls-{each}-file {pem}" for each in ("cert", "key", "ca-cert")))
    url = f"rediss://{HOST}:{port}?project=shop"
    with fails("live_unavailable", "certificate verify failed"):
        team.repo.open().live.connect(url)
    assert team.repo.open().live.connect(f"{url}&ssl_ca_certs={pem}&ssl_certfile={pem}&ssl_keyfile={pem}").connected


@pytest.mark.parametrize(
    ("url", "is_exposed"),
    [
        ("redis://a.invalid", True),
        ("rediss://a.invalid", False),
        ("redis://localhost", False),
        ("redis://[::1]:1", False),
    ],
)
def test_doctor_warns_of_another_host_with_no_tls(url, is_exposed):
    assert bool(exposure(Address(f"{url}?project=shop"))) == is_exposed


@pytest.mark.parametrize(
    ("url", "saying"),
    [
        ("http://:s3cret@host?project=a", "must start with"),
        ("redis://:s3cret@host", "needs ?project="),
        ("redis://:s3cret@host?project={a}", "needs ?project="),
        ("redis://:s3cret/x@host?project=a", "cannot be read"),
        ("redis://:s3cret?x@host?project=a", "cannot be read"),
        ("redis://user:s3cret?project=a", "cannot be read"),
        ("redis://a,b?project=a", "several hosts"),
        ("redis://host?project=a&password=s3cret", "none of project"),
        ("redis://host?project=a&ssl_ca_certs=x", "needs rediss"),
        ("redis+cluster://host/1?project=a", "only database 0"),
    ],
)
def test_a_malformed_url_is_named_without_being_repeated(url, saying):
    with pytest.raises(Exception, match=saying.replace("?", "[?]")) as caught:
        Address(url)
    assert (caught.value.code, "s3cret" in caught.value.message) == ("bad_config", False)


def test_a_malformed_url_or_a_missing_extra_stops_a_take_and_nothing_else(team, tmp_path):
    team.add_tasks(1)
    (tmp_path / "redis.py").write_text("raise ImportError(name='redis')")
    for code, environment in (("bad_config", {}), ("missing_extra", {"PYTHONPATH": str(tmp_path)})):
        team.use(f"redis://{HOST}:{free_port()}?project=shop" if environment else "nonsense")
        assert team.repo.json("task", "take", "t000", env=environment, status=1)["error"]["code"] == code
        assert len(team.repo.json("learn", f"About {code}", env=environment)["warnings"]) == 1
