"""Items that tell the intake more than their bodies do."""

from goldenfish.importers import Item


class OwnRecord(Item):
    """A line of our own JSON Lines. Such a file is a batch of records, so one that it no longer has is not missed."""


class Spoken(Item):
    """A turn that we made from a transcript. Its fields are known to be text, so only its time needs checking."""


class Successor(Item):
    """A record that replaces others, which may lie in other files. In their refs, a `*` stands for any one part."""

    forerunners: list[str]
