"""`recall --error`: finding the failures in a log, and telling whether a stored error is the same.

`reading.py` and `matching.py` are the ways in. A log is cut to an excerpt, each of its lines is given a role, and the
most specific lines become its failures. Two failures are compared by their words and by where they happened.
"""
