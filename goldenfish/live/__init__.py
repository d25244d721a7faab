"""The live store: a Redis or Valkey server through which agents on many machines see each other's work at once.

Lower packages know it only as `protocol.live_store.LiveStore`. Start at `client`, which implements that. A quiet hook
loads `renewals`, so this file imports nothing. Only `connection` imports redis-py.
"""
