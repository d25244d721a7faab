"""Encrypting what the server is given, so that it can neither read a value nor move one to another key."""

import os
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Mapping
from hashlib import blake2b
from typing import Any

from goldenfish.errors import GoldenfishError
from goldenfish.live.failures import not_installed

# What stands for a key's id where nothing is encrypted.
NO_KEY = "none"
_KEY_BYTES, _NONCE_BYTES = 32, 12
_SHORTEST_KEY = 32
_KEY_HINT = "Set GOLDENFISH_LIVE_KEY to the team's key. During a rotation, list both: NEW,OLD."


def new_key() -> str:
    """By its prefix, redaction knows it wherever it turns up."""
    return f"fishkey_{os.urandom(_KEY_BYTES).hex()}"


class Sealer:
    """The keys in GOLDENFISH_LIVE_KEY, by their ids. Any of them opens a value, and `current` seals one."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        keys = environment.get("GOLDENFISH_LIVE_KEY", "").replace(",", " ").split()
        if any(len(key) < _SHORTEST_KEY for key in keys):
            message = f"GOLDENFISH_LIVE_KEY holds a key of under {_SHORTEST_KEY} characters"
            raise GoldenfishError("bad_config", message, "`fish live key` makes one.")
        self._keys = {_derived(key, "id")[:4].hex(): key for key in keys}
        self._ciphers = {id: _cipher(_derived(key, "values")) for id, key in self._keys.items()}
        self.newest = self.current = next(iter(self._keys), NO_KEY)

    @property
    def has_keys(self) -> bool:
        return bool(self._keys)

    def use(self, id: str, meta: str) -> None:
        """Seal with the key that the server names in the hash `meta`. Raises `bad_config` if that is none of ours."""
        if id not in (self._keys or [NO_KEY]):
            raise _wrong_key(id, meta, has_keys=bool(self._keys))
        self.current = id

    def sealed(self, value: bytes, key_name: str) -> str:
        if not self._keys:
            return value.decode()
        nonce = os.urandom(_NONCE_BYTES)
        secret = nonce + self._ciphers[self.current].encrypt(nonce, value, key_name.encode())
        return f"{self.current}.{urlsafe_b64encode(secret).decode()}"

    def opened(self, value: bytes, key_name: str) -> bytes:
        """Raises ValueError for a value that none of our keys sealed for this place."""
        if not self._keys:
            return value
        from cryptography.exceptions import InvalidTag

        id, _, text = value.decode().partition(".")
        secret = urlsafe_b64decode(text)
        try:
            return bytes(self._ciphers[id].decrypt(secret[:_NONCE_BYTES], secret[_NONCE_BYTES:], key_name.encode()))
        except (KeyError, InvalidTag):
            raise ValueError("it was not sealed with a key in GOLDENFISH_LIVE_KEY, or has been changed") from None

    def is_current(self, value: bytes) -> bool:
        return value.startswith(f"{self.current}.".encode())

    def hidden(self, name: str) -> str:
        """What the server sees of a tag or a scope. With no key, it is a hash that anyone can make."""
        secret = _derived(self._keys[self.current], "names") if self._keys else b""
        return blake2b(name.encode(), key=secret, digest_size=12).hexdigest()


def _derived(key: str, purpose: str) -> bytes:
    return blake2b(os.fsencode(key), person=purpose.encode(), digest_size=_KEY_BYTES).digest()


def _cipher(secret: bytes) -> Any:
    try:
        from cryptography.hazmat.primitives.ciphers.aead import AESGCM
    except ImportError:
        raise not_installed("cryptography") from None
    return AESGCM(secret)


def _wrong_key(id: str, meta: str, *, has_keys: bool) -> GoldenfishError:
    if id == NO_KEY:
        message = "GOLDENFISH_LIVE_KEY is set, but this project's live store is not encrypted"
        return GoldenfishError(
            "bad_config", message, f"If someone began it without the key, delete {meta} on the server."
        )
    if has_keys:
        return GoldenfishError("bad_config", "GOLDENFISH_LIVE_KEY is the wrong key for the live store", _KEY_HINT)
    return missing_key()


def missing_key() -> GoldenfishError:
    return GoldenfishError("bad_config", "the live store is encrypted, and GOLDENFISH_LIVE_KEY is not set", _KEY_HINT)
