"""The live store: a Redis or Valkey server through which agents on many machines see each other's work at once.

The server holds two sorts of thing. Lessons, retirements and tombstones are *posts* in one stream. Leases, agents,
shared notes and scopes are *items*, a hash each. Commands read a mirror of both in the cache, and `sharing` decides
when that is brought up to date. Only `connection` imports redis-py, and only `sealing` imports cryptography.
"""
