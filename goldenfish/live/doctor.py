"""Checks on the live store. Only index sets that disagree with their items are a problem, and the rest is advice."""

from functools import partial

from goldenfish.core.errors import GoldenfishError
from goldenfish.core.records.kinds import Note
from goldenfish.core.records.results import Finding
from goldenfish.live import live_url
from goldenfish.live.access import Address
from goldenfish.live.client import Live
from goldenfish.live.server import Server, rank_of
from goldenfish.live.values import ABSENT, Change, Item, text_of
from goldenfish.protocol.workspace import Workspace

# These stand among a note's index sets: the list of all items, and its place in the order of priority.
_LISTED, _RANKED = "items", "priority"
_TYPES = {"items": "set", "indexes": "set", "filed": "hash", "lessons": "stream"}
_TYPES |= dict.fromkeys(("priority", "due", "posted"), "zset")


def check_live_store(workspace: Workspace) -> list[Finding]:
    """It uses a client of its own, because the command's may have failed on the very fault that it can repair."""
    if not (url := live_url(workspace.store)):
        return []
    findings, live = [], Live(workspace.store, url)
    try:
        findings += exposure(Address(live.url))
        with live.calling() as server:
            findings += _settings(server.info("persistence") | server.info("memory"))
            if keys := _keys_of_wrong_type(server):
                findings.append(_problem(live, f"the live store has keys of the wrong type: {' '.join(keys)}"))
            elif changes := _repairs(server):
                message = f"the live store's index sets disagree with {len(changes):,} of its items"
                findings.append(_problem(live, message))
    except GoldenfishError as error:
        findings.append(_advice("live_unavailable", error.message, error.hint))
    return findings


def exposure(address: Address) -> list[Finding]:
    if not address.is_exposed:
        return []
    return [_advice("live_no_tls", "the live store is on another host, and is reached with no TLS", "Use rediss://.")]


def _settings(info: dict[str, str]) -> list[Finding]:
    findings = []
    if info.get("aof_enabled") == "0":
        message = "the live store's server has no append-only persistence, so a restart can lose takes and shared notes"
        findings.append(_advice("live_no_persistence", message, "Set `appendonly yes` and `appendfsync always`."))
    if (policy := info.get("maxmemory_policy", "noeviction")) != "noeviction":
        message = f"the live store's server has the eviction policy {policy}, which can drop leases"
        findings.append(_advice("live_eviction", message, "Set `maxmemory-policy noeviction`."))
    return findings


def _problem(live: Live, message: str) -> Finding:
    repair = None if live.contact.is_reader else partial(_repair, live)
    return Finding(code="live_index", message=message, repair=repair, hint="Run `fish doctor --fix`, as a writer.")


def _repair(live: Live) -> None:
    with live.calling() as server:
        if keys := _keys_of_wrong_type(server):
            server.connection.ask("DEL", *keys)
        server.change_items(_repairs(server))


def _advice(code: str, message: str, hint: str) -> Finding:
    return Finding(code=code, message=message, hint=hint, is_advice=True)


def _keys_of_wrong_type(server: Server) -> list[str]:
    """Any of these stops the scripts. Each can be made again, from the items or from the caches."""
    wanted = {server.key(name): type for name, type in _TYPES.items()}
    wanted |= {server.key(name): "set" for name in _index_sets(server)}
    types = server.connection.ask_all(*(("TYPE", key) for key in wanted))
    return [key for key, type in zip(wanted, types, strict=True) if text_of(type) not in ("none", wanted[key])]


def _index_sets(server: Server) -> list[str]:
    (listed,) = server.connection.send(("SMEMBERS", server.key("indexes")))
    return [name for name in map(text_of, listed if isinstance(listed, list) else ()) if name.startswith("index:")]


def _repairs(server: Server) -> list[Change]:
    """Give a change for each item that is filed wrongly, and each name in a set that has no item.

    The sets and the items are read one after the other, so only what is wrong both times counts.
    """
    first = {(change.name, change.if_version) for change in _faults(server)}
    return [change for change in _faults(server) if (change.name, change.if_version) in first] if first else []


def _faults(server: Server) -> list[Change]:
    filed, changes = _places_by_name(server), []
    items = server.read_items({}, names=[*filed])
    # The next write takes what has expired out of the sets.
    next_second = int(server.connection.ask("TIME")[0]) + 1
    expired = {*map(text_of, server.connection.ask("ZRANGEBYSCORE", server.key("due"), "-inf", next_second * 1000))}
    for name, places in filed.items():
        item, sets = items.get(name), sorted(place for place in places if place.startswith("index:"))
        if not item and name not in expired:
            changes.append(Change(action="remove", name=name, if_marks=[ABSENT], stray_sets=sets))
        elif item and places != _right_places(server, item):
            post = item.post if item.is_shared else None
            changes.append(Change(action="file", name=name, if_version=item.version, post=post, stray_sets=sets))
    return changes


def _right_places(server: Server, item: Item) -> set[str]:
    if item.is_shared and isinstance(note := item.record, Note):
        return {_LISTED, f"{_RANKED} {rank_of(note)}", *server.sets_of(note)}
    return {_LISTED}


def _places_by_name(server: Server) -> dict[str, set[str]]:
    connection, key = server.connection, server.key
    sets = [_LISTED, *_index_sets(server)]
    ranking = "ZRANGE", key(_RANKED), 0, -1, "WITHSCORES"
    ranks, *members = connection.ask_all(ranking, *(("SMEMBERS", key(name)) for name in sets))
    places: dict[str, set[str]] = {text_of(name): set() for name in connection.ask("HKEYS", key("filed"))}
    for name, rank in zip(ranks[::2], ranks[1::2], strict=True):
        places.setdefault(text_of(name), set()).add(f"{_RANKED} {float(rank):.0f}")
    for place, names in zip(sets, members, strict=True):
        for name in names:
            places.setdefault(text_of(name), set()).add(place)
    return places
