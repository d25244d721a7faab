"""The files of a store: finding, locking, reading and writing them, and their life in git."""
