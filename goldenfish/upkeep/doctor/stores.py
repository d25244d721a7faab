"""A check on the linked stores. A fault there is not this store's, so it is only ever advice."""

from goldenfish.caller import Caller
from goldenfish.catalog.origins import linked_shelves
from goldenfish.store.store import Store
from goldenfish.tank import Tank
from goldenfish.upkeep.doctor.findings import Finding


def unread_stores(tank: Tank) -> list[Finding]:
    """Each warning that opening them gives is a finding."""
    listener = Caller(environment=tank.caller.environment, progress=tank.caller.progress)
    store = Store(tank.store.root, listener)
    listener.warnings.clear()
    linked_shelves(store)
    hint = "`fish store list` shows the links, and `fish store remove NAME` takes one out."
    return [Finding(code="unread_store", message=each, hint=hint, is_advice=True) for each in listener.warnings]
