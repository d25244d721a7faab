"""Following: documents and commits are searched where they are, and only the cache holds what was read of them.

The two origins are in `catalog.origins`. This package finds their files, dates them, and turns them into records.
"""
