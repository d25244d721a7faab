"""The optional extractor: a model that reads dialogue and proposes memories.

`prompt` decides what it is shown, `asking` runs it, and `vetting` decides what of its answer is kept.
"""
