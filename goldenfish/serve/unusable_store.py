"""What a hook says where the store cannot be opened, as when `config.toml` has a mistake.

Nothing of the session is stored then. The default settings would not redact what the project's own patterns do, and
would prune what it means to keep.
"""

from contextlib import suppress

from goldenfish.caller import Caller
from goldenfish.errors import GoldenfishError
from goldenfish.harnesses.events import Event
from goldenfish.live.opening import open_live_store
from goldenfish.session.brief import write_brief
from goldenfish.session.hook_faults import log_fault, logged_faults
from goldenfish.session.layout import ESSENTIAL, UNTITLED, Layout
from goldenfish.store.config import Config
from goldenfish.store.folder import Folder
from goldenfish.store.places import Places
from goldenfish.tank import Tank


def report_unusable(root: str, caller: Caller, event: Event, error: GoldenfishError) -> str:
    """Tell the session at its start, or else once when the fault appears. It gets its rules if they can be read."""
    folder, doing = Folder(root, caller.warn, Places(root, caller.environment).private), f"session {event.session}"
    if event.moment not in ("start", "prompt", "command", "tool") or not event.can_answer:
        raise error
    if event.moment != "start" and any(f" {doing}: " in fault for fault in logged_faults(folder)):
        return ""
    with suppress(OSError, GoldenfishError):
        log_fault(folder, doing, error)
    notice = f"goldenfish stores nothing and gives no hints until the user mends this: {error.message}. {error.hint}"
    budget = Config().context_budget
    if event.moment == "start" and error.code in ("bad_config", "bad_file"):
        caller.ignores_config = True
        with suppress(OSError, GoldenfishError):
            tank = Tank(caller, open_live_store=open_live_store)
            tank.skim()
            return write_brief(tank, None, [], budget, notice, harness=event.harness.name)[0]
    layout = Layout((UNTITLED,))
    layout.offer(UNTITLED, notice, tokens=200, need=ESSENTIAL)
    return layout.within(budget)[0]
