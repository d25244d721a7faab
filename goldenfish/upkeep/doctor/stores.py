"""Checks on the other stores that this one sees."""

from goldenfish.caller import Caller
from goldenfish.catalog.origins import linked_shelves
from goldenfish.store.store import Store
from goldenfish.tank import Tank
from goldenfish.upkeep.doctor.findings import Finding


def unread_stores(tank: Tank) -> list[Finding]:
    """Each warning that opening them gives is advice, since the fault is not this store's."""
    listener = Caller(environment=tank.caller.environment, progress=tank.caller.progress)
    store = Store(tank.store.root, listener)
    listener.warnings.clear()
    linked_shelves(store)
    hint = "`fish store list` shows the links, and `fish store remove NAME` takes one out."
    return [Finding(code="unread_store", message=each, hint=hint, is_advice=True) for each in listener.warnings]
