"""`fish why`: the commits, sessions, decisions and rules behind a file or some of its lines."""

import os
import posixpath
import re

from goldenfish.core.errors import GoldenfishError, invalid
from goldenfish.core.git import Commit
from goldenfish.core.records.kinds import KNOWLEDGE, Record, with_parents
from goldenfish.core.records.values import Result
from goldenfish.core.text.analyzer import analyze_query
from goldenfish.core.text.fitting import clip
from goldenfish.core.text.globs import glob_covers, is_glob
from goldenfish.protocol.castle.anchors import Span, confirmed, project_path, span_of, text_lines
from goldenfish.protocol.history.dialogue import Dialogue, Said, best_paragraph, by_session, time_of, turn_of
from goldenfish.protocol.history.log import commit_entries, commits_to, git_log, without_shallow
from goldenfish.protocol.hits import Hit, hit_from
from goldenfish.protocol.trust import reports_on
from goldenfish.protocol.workspace import Workspace
from goldenfish.search.entry import Entry
from goldenfish.search.keys import FROM_A_TOOL, PINNED, file_path, key
from goldenfish.search.ranking.signals import Scored

# In seconds. A commit is made this soon after the call that asks for it, hooks and all, and git drops the fraction.
_COMMITTING, _ROUNDING = 120, 1
# An edit that waited longer than this for its commit was more likely thrown away.
_LONGEST_UNCOMMITTED = 14 * 86400
# Several sessions may have edited the file for one commit, and no stored call says which lines it wrote.
_SESSIONS_A_COMMIT = 2
_RUNS_GIT_COMMIT = r"\bgit\b.*\bcommit\b"
# The usual name of the list of commits that only reformatted.
_IGNORED_BY_BLAME = ".git-blame-ignore-revs"
_MOST_MENTIONS_READ = 50
_PASSAGE_TOKENS = 150


class Why(Result):
    """`hits` has each commit followed by its sessions, as a request and a reason, and then the decisions and rules.

    `lines` has, for the id of a commit's hit, the lines that it made. `more` counts what the limit left out.
    """

    path: str
    hits: list[Hit] = []
    lines: dict[str, list[int]] = {}
    more: int = 0


def explain(workspace: Workspace, place: str, limit: int) -> Why:
    path, span = project_path(workspace.store, file_path(place)), span_of(place)
    code = _code_at(workspace, path, span) if span else ""
    history, lines = _history_of_lines(workspace, path, span) if span else (commits_to(workspace, path), {})
    names = list(dict.fromkeys([path, *(name for change in history for name in change.paths)]))
    dialogue, terms = Dialogue(workspace), set(analyze_query(f"{posixpath.basename(path)} {code}"))
    edits, knowledge = dialogue.edits_to(names), _knowledge(workspace, names, span)
    if not (history or edits or knowledge or os.path.lexists(os.path.join(workspace.store.project, path))):
        hint = "Give a path, or PATH:LINE. `fish recall` takes a question."
        raise GoldenfishError("not_found", f"{path[:200]} is not a file here, and never was one", hint)

    # The commit that added a file often says best what it is for.
    chosen = history[:limit] if span or not 1 < limit < len(history) else [*history[: limit - 1], history[-1]]
    commits = commit_entries(workspace, [change.hash for change in chosen if change.hash])
    result = Why(path=path, more=len(history) - len(chosen) + len(knowledge[limit:]))
    found: list[Said] = []
    for change in chosen:
        own_terms = terms
        if commit := commits.get(change.hash):
            message = "\n".join(text for _, text in commit.record.parts())
            found.append(Said(commit, message.partition("\n")[2].strip()))
            own_terms = terms | set(analyze_query(commit.record.headline()))
            result.lines |= {commit.id: lines.get(change.hash, [])} if span else {}
        start = _time_before(workspace, change, [] if span else history, names) if edits else 0
        sessions = by_session(_edits_behind(dialogue, change, start, edits))
        accounts = [dialogue.account_of(each, own_terms) for each in sessions]
        accounts.sort(key=lambda account: -account[-1].worth)
        found += [said for account in accounts[:_SESSIONS_A_COMMIT] for said in account]
    if not span:
        told = {getattr(said.entry.record, "session", None) for said in found} - {None}
        others = [each for each in by_session(edits) if turn_of(each[0]).session not in told]
        room = max(0, limit - len(told))
        found += [said for each in others[:room] for said in dialogue.account_of(each, terms)]
        result.more += len(others[room:])
    found += [Said(entry, _gist(entry, terms)) for entry in knowledge[:limit]]
    result.hits = _hits_of(workspace, found)
    return result


def _hits_of(workspace: Workspace, found: list[Said]) -> list[Hit]:
    reports = reports_on(workspace.everywhere, (said.entry.id for said in found))
    hits: dict[str, Hit] = {}
    for entry, passage, _ in found:
        hit = hit_from(workspace, Scored(entry, {}), reports.get(entry.id), is_sure=True, explain=False)
        hit.passage = clip(passage, _PASSAGE_TOKENS) or hit.title
        hits.setdefault(entry.id, hit)
    return list(hits.values())


def _code_at(workspace: Workspace, path: str, span: Span) -> str:
    lines = text_lines(workspace.store.project, path)
    if lines is None:
        raise GoldenfishError("not_found", f"{path[:200]} is not a file here", "Leave out the lines for its history.")
    if not 1 <= span[0] <= min(span[1], len(lines)):
        raise invalid(f"{path} has lines 1 to {len(lines)}", "Write it as PATH:LINE or PATH:FROM-TO.")
    return b"".join(lines[span[0] - 1 : span[1]]).decode(errors="replace")


def _history_of_lines(workspace: Workspace, path: str, span: Span) -> tuple[list[Commit], dict[str, list[int]]]:
    """Find the commits, and the lines that each made, past white space and moved code. What made most comes first."""
    worktree, options = workspace.store.worktree, ["--line-porcelain", "-w", "-M", "-C", f"-L{span[0]},{span[1]}"]
    if os.path.isfile(os.path.join(workspace.store.project, _IGNORED_BY_BLAME)):
        options.append(f"--ignore-revs-file={_IGNORED_BY_BLAME}")
    if not (output := worktree and worktree.run("blame", *options, "--", path)):
        if not (history := commits_to(workspace, path)):
            return [Commit("", workspace.now, workspace.now, [])], {}
        workspace.warn("git cannot tell who made these lines, as in a partial clone, so these are the file's commits")
        return history, {}
    commits: dict[str, Commit] = {}
    lines: dict[str, list[int]] = {}
    for block in re.split(r"(?m)^\t.*\n", os.fsdecode(output))[:-1]:  # a header, and then a tab and the line
        first, *rest = block.split("\n")
        hash, _, number, *_ = first.split()
        hash, fields = hash if hash.strip("0") else "", dict(line.partition(" ")[::2] for line in rest)
        paths = [fields["filename"], fields.get("previous", "").partition(" ")[2] or fields["filename"]]
        commits.setdefault(hash, Commit(hash, int(fields["author-time"]), int(fields["committer-time"]), paths))
        lines.setdefault(hash, []).append(int(number))
    history = without_shallow(workspace, list(commits.values()))
    if "" in commits:
        workspace.warn("not all of these lines are committed")
    return sorted(history, key=lambda commit: (-len(lines[commit.hash]), -commit.authored)), lines


def _time_before(workspace: Workspace, change: Commit, history: list[Commit], names: list[str]) -> float:
    """When the file was last committed before a change. Git is asked unless its whole `history` is at hand."""
    start = f"{change.hash}^" if change.hash else "HEAD"
    earlier = history[history.index(change) + 1 :] if history else git_log(workspace, "-1", start, paths=names)
    return earlier[0].authored if earlier else 0


def _edits_behind(dialogue: Dialogue, change: Commit, start: float, edits: list[Entry]) -> list[Entry]:
    """Find the edits that went into a commit: its own session's, or else any since the file's commit at `start`."""
    recent = [each for each in edits if not change.hash or change.authored - time_of(each) < _LONGEST_UNCOMMITTED]
    # After an amend, only the session that made it has edits that are later than the author's date.
    for end in dict.fromkeys((change.authored, change.committed) if recent else ()):
        calls = dialogue.turns([FROM_A_TOOL], since=end - _COMMITTING, until=end + _ROUNDING)
        authors = {turn_of(each).session for each in calls if re.search(_RUNS_GIT_COMMIT, turn_of(each).text)}
        own = [each for each in recent if turn_of(each).session in authors and time_of(each) < end + _ROUNDING]
        # After a rebase, the commit before it may be the later of the two.
        if found := [each for each in own if time_of(each) > start or start > end]:
            return found
    return [each for each in recent if start + _ROUNDING <= time_of(each) < change.authored + _ROUNDING]


def _knowledge(workspace: Workspace, names: list[str], span: Span | None) -> list[Entry]:
    """Find what is tied to the file, and the decisions and rules that cover it or name it. Those come first."""
    catalog, criteria = workspace.whole_project, workspace.criteria(kind=list(KNOWLEDGE))
    rules = [PINNED, key("kind", "decision")]
    # Every followed commit is tied to its files too, and there may be thousands.
    own = workspace.catalog.beside([*workspace.other_shards, *workspace.live_shards])
    tied = own.find(criteria.selection([key("file", name) for name in names]))
    tied += catalog.find(criteria.selection(rules, [key("file", ".")]))
    found = [each for each in tied if _is_about(workspace, each.record, names, span)]
    name = posixpath.basename(names[0])
    mention = rf"(?<![\w/.-])(?:{'|'.join(map(re.escape, [name, *names]))})(?![\w-])"
    if "." in name.strip(".") and (weights := dict.fromkeys(analyze_query(name), 1.0)):
        near, _ = catalog.candidates(weights, criteria.selection(rules), _MOST_MENTIONS_READ)
        found += [each for each in near if any(re.search(mention, text, re.ASCII) for _, text in each.record.parts())]
    valid = {each.id: each for each in criteria.passing(found) if each.source != "commit"}.values()
    return sorted(valid, key=lambda each: (not each.record.pinned, each.record.kind != "decision", -time_of(each)))


def _is_about(workspace: Workspace, record: Record, names: list[str], span: Span | None) -> bool:
    """A record that is tied to other lines of the file, wherever those have moved, is not about these."""
    for place in confirmed(workspace.store.project, record)["files"] if span and record.anchors else record.files:
        path, lines = file_path(place), span_of(place)
        if is_glob(path) and any(glob_covers(path, name) for name in names):
            return True
        is_near = not (span and lines) or (lines[0] <= span[1] and span[0] <= lines[1])
        if is_near and any(path in with_parents(name) or name in (*with_parents(path), ".") for name in names):
            return True
    return False


def _gist(entry: Entry, terms: set[str]) -> str:
    """A short record is given whole."""
    text = entry.record.body_text()
    return text if clip(text, _PASSAGE_TOKENS) == text else best_paragraph(entry, frozenset(terms)).passage
