"""Checks on the live store. Only index sets that disagree with their items are a problem, and the rest is advice."""

from functools import partial

from goldenfish.errors import GoldenfishError
from goldenfish.live.address import Address
from goldenfish.live.link import Live
from goldenfish.upkeep.doctor.findings import Finding


def live_store(live: Live) -> list[Finding]:
    """It uses a link of its own, because the command's may have failed on the very fault that it can mend."""
    findings, live = [], Live(live.store, live.url)
    try:
        findings += exposure(Address(live.url))
        with live.calling() as server:
            from goldenfish.live.indexes import keys_of_wrong_type, mends

            findings += _settings(server.info("persistence") | server.info("memory"))
            if keys := keys_of_wrong_type(server):
                findings.append(_problem(live, f"the live store has keys of the wrong type: {' '.join(keys)}"))
            elif changes := mends(server):
                findings.append(
                    _problem(live, f"the live store's index sets disagree with {len(changes):,} of its items")
                )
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
    mend = None if live.contact.is_reader else partial(_mend, live)
    return Finding(code="live_index", message=message, mend=mend, hint="Run `fish doctor --fix`, as a writer.")


def _mend(live: Live) -> None:
    with live.calling() as server:
        from goldenfish.live import hashes
        from goldenfish.live.indexes import keys_of_wrong_type, mends

        if keys := keys_of_wrong_type(server):
            server.connection.ask("DEL", *keys)
        hashes.change(server, mends(server))


def _advice(code: str, message: str, hint: str) -> Finding:
    return Finding(code=code, message=message, hint=hint, is_advice=True)
