"""Ids and short hashes, and circles of links between ids. Nothing here is sequential, so clones never collide."""

import os
from _blake2 import blake2b  # hashlib's own source for it; hashlib would also load OpenSSL, on every start

import orjson

_ID_CHARACTERS = frozenset("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.")
_HASH_BYTES = 6


def new_id() -> str:
    return os.urandom(_HASH_BYTES).hex()


def short_hash(value: object) -> str:
    """Twelve hex digits for any JSON value, whatever the order of its keys."""
    return blake2b(orjson.dumps(value, option=orjson.OPT_SORT_KEYS), digest_size=_HASH_BYTES).hexdigest()


def id_for_ref(kind: str, ref: str) -> str:
    """The id of an imported record, the same in every clone, so that two imports merge into one record."""
    return short_hash(["ref", kind, ref])


def is_safe_id(text: str) -> bool:
    """Ids become parts of file names, so they hold no separator and do not start with a dot."""
    return 0 < len(text) <= 80 and text[0] not in ".-" and _ID_CHARACTERS.issuperset(text)


def find_cycles(links: dict[str, list[str]]) -> list[list[str]]:
    """Circles that share no member, each in the order of its links. Any other circle runs through one of them."""
    if not links:
        return []
    from graphlib import CycleError, TopologicalSorter  # every hook loads this module, and few calls get here

    remaining, cycles = dict(links), []
    while True:
        try:
            TopologicalSorter(remaining).prepare()
        except CycleError as error:
            cycle: list[str] = error.args[1][:0:-1]
            cycles.append(cycle)
            for id in cycle:
                del remaining[id]
        else:
            return cycles
