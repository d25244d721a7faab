"""Rules are the Castle's pins. One with a trigger is also said at the action, and one with none is a standing rule.

A hook must know them straight after a clone or a pull, when the index is out of date. So here the files are skimmed.
"""

import re
import time
from collections import Counter

from goldenfish.core.records.kinds import FILES, Feedback, Fix, Record, Tombstone
from goldenfish.core.records.revisions import by_id, content_key, heads, salted_hash
from goldenfish.core.records.time import seconds
from goldenfish.core.records.values import Json
from goldenfish.formats.harnesses.triggers import program_of
from goldenfish.protocol.describing import RULE_TOKENS, as_line, describe_cure, describe_rule
from goldenfish.search.entry import is_valid, with_store
from goldenfish.search.index.shard import skim
from goldenfish.search.keys import file_path
from goldenfish.store.config import CONFIG, Config, load_config
from goldenfish.store.folder import Folder
from goldenfish.store.state import JOURNAL, PRIVATE

# With format 1 and no line that sets `hold`, the config need not be parsed, which would be a tenth of a hold's time.
_USUAL_FORMAT, _SETS_HOLD = rb"(?m)^format = 1\s*$", rb"(?im)^[^#\n]*hold"
_YEAR_SECONDS = 365 * 24 * 3600


def read_triggered(folder: Folder, store: str) -> Json:
    """Give what a hook caches: the setting `hold`, the `rules`, and `until` when none of them begins or ends.

    The rules are the pins that have a trigger, newest first, and the lessons about a command that have not failed more
    often than they worked.
    """
    config = folder.read(CONFIG) or b""
    is_usual = re.search(_USUAL_FORMAT, config) and not re.search(_SETS_HOLD, config)
    may_hold = Config.rules_hold if is_usual else load_config(folder)[0].rules_hold
    records, now = _pins_and_lessons(folder), time.time()
    tombstones = [record for record in records if isinstance(record, Tombstone) and record.salt]
    reports = Counter(
        (each.target, each.outcome) for each in records if isinstance(each, Feedback) and not each.forgotten_at
    )
    flags = with_store([], store)
    rules: list[tuple[object, ...]] = []
    for record in sorted(records, key=lambda record: -seconds(record.created_at)):
        if not is_valid(record, now) or _repeats_erased(record, tombstones):
            continue
        if record.pinned and record.has_trigger():
            before = {trigger: program_of(trigger) for trigger in getattr(record, "before", ())}
            rules.append((record.id, describe_rule(record, flags), before, list(map(file_path, record.files)), None))
        is_working = reports[record.id, "failed"] <= reports[record.id, "worked"]
        if isinstance(record, Fix) and record.command and record.solution and is_working:
            rules.append((record.id, as_line(describe_cure(record, flags), RULE_TOKENS), {}, [], record.command))
    changes = [seconds(each) for record in records for each in (record.valid_from, record.valid_until) if each]
    until = min((each for each in changes if each > now), default=now + _YEAR_SECONDS)
    return {"hold": may_hold, "rules": rules, "until": until}


def _pins_and_lessons(folder: Folder) -> list[Record]:
    """Give what ever had a trigger or a command, as it is now, with its feedback and all the tombstones."""
    paths = [path for path in folder.record_files((JOURNAL, "castle", f"{PRIVATE}castle")) if path != FILES["summary"]]
    revisions = skim(folder, paths, _has_sign, {FILES["feedback"]})
    return [heads(group)[0].record for group in by_id(revisions).values()]


def _has_sign(data: bytes) -> bool:
    is_triggered = b'"pinned"' in data and (b'"before"' in data or b'"files"' in data)
    return is_triggered or b'"command"' in data or b'"tombstone"' in data


def _repeats_erased(record: Record, tombstones: list[Tombstone]) -> bool:
    """Another branch may have learned, under another id, a text that was erased here."""
    others = [each for each in tombstones if each.id not in record.relearned]
    content = content_key(record) if others else ""
    return any(salted_hash(each.salt or "", content) in each.hashes for each in others)
