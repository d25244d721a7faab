"""Recording knowledge in the Castle."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated, Unpack

from goldenfish.commands.base import Commands, as_list, command, require_text
from goldenfish.commands.labels import KnowledgeLabels, labelled
from goldenfish.core.errors import invalid
from goldenfish.core.records.kinds import Decision, DecisionStatus, Fact, Fix, Recipe, Record
from goldenfish.core.records.results import Learned, Written
from goldenfish.core.secrets import without_home
from goldenfish.core.text.globs import is_glob
from goldenfish.formats.harnesses.triggers import is_trigger
from goldenfish.protocol.brief.rules import RulesInBrief
from goldenfish.protocol.castle.anchors import project_path
from goldenfish.protocol.castle.knowledge import remember, similar_to
from goldenfish.protocol.workspace import Workspace
from goldenfish.store.places import PROJECT

_Title = Annotated[str, "One line that names it."]
_Store = Annotated[str | None, "Keep it in this store, such as `personal`, and not in the project's.", "NAME"]


class Learn(Commands):
    """Record a rule, a fact, a fix, a decision or a recipe.

    A sentence with no command before it is recorded as a fact.
    """

    @command(
        'fish learn rule "Run make lint first: CI rejects unformatted code" --before "git commit"',
        'fish learn rule "Never edit a merged migration: add a new one" --file "db/migrations/**"',
        'fish learn rule "Answer in Japanese" --store personal',
    )
    def rule(
        self,
        text: Annotated[str, "The rule, and why."],
        *,
        before: Annotated[Sequence[str], "A command that it is about, such as `git commit`.", "COMMAND"] = (),
        store: _Store = None,
        **labels: Unpack[KnowledgeLabels],
    ) -> Learned:
        """Record how work is done here. It is in every brief.

        An agent also reads it just before it runs a command of `--before`, or edits a file that `--file` covers.
        There, `--file` may be a folder or a glob.
        """
        require_text(text=text, before=before, file=labels.get("files"))
        commands = list(dict.fromkeys(" ".join(each.split()) for each in as_list(before)))
        for each in commands:
            if not is_trigger(each):
                hint = 'Name a program and some of its words, as in --before "git commit". Repeat it for another.'
                raise invalid(f"before: {each!r} is not one command", hint)
        workspace = self._workspace_if_any()
        places = [_place_of_rule(workspace, each) for each in as_list(labels.pop("files", None))]
        rule = Fact(text=text, before=commands, files=list(dict.fromkeys(places)))
        return self._remember(rule, labels | {"pinned": True}, store)

    @command('fish learn recipe "Cut a release" --step "make test" --step "git tag"')
    def recipe(
        self,
        title: _Title,
        *,
        steps: Annotated[Sequence[str], "A step, in order.", "--step"] = (),
        lesson: Annotated[str | None, "What to remember next time."] = None,
        store: _Store = None,
        **labels: Unpack[KnowledgeLabels],
    ) -> Learned:
        """Record a plan that worked."""
        require_text(step=steps, lesson=lesson)
        return self._remember(Recipe(title=title, steps=as_list(steps), lesson=lesson), labels, store)

    @command(
        'fish learn fix "No yaml" --error "No module named \'yaml\'" --solution "uv add pyyaml"',
        'pytest 2>&1 | fish learn fix "The database is down" --error - --solution "make db"',
    )
    def fix(
        self,
        title: _Title,
        *,
        error: Annotated[str | None, "The failure's output, which `recall --error` will match."] = None,
        cause: Annotated[str | None, "Why it happened."] = None,
        tried: Annotated[Sequence[str], "Something that did not work."] = (),
        solution: Annotated[str | None, "What did work."] = None,
        from_failure: Annotated[
            str | None, "Take the error line, dead ends and files from a failure that a hook kept.", "--from", "FAILURE"
        ] = None,
        store: _Store = None,
        **labels: Unpack[KnowledgeLabels],
    ) -> Learned:
        """Record a failure and its cure."""
        require_text(error=error, cause=cause, tried=tried, solution=solution)
        error = error and without_home(error, self._caller.home)  # it may have come through a pipe, unread
        fix = Fix(title=title, error=error, cause=cause, tried=as_list(tried), solution=solution)
        if from_failure is None:
            return self._remember(fix, labels, store)
        from goldenfish.agents.lessons.watching import learn_from_failure  # it loads all that reads a log

        workspace = self._workspace()
        destination = self._other_store(store) or workspace
        draft = labelled(workspace, fix, labels)
        return _learned(destination, learn_from_failure(workspace, draft, from_failure, partial(_keep, destination)))

    @command('fish learn decision "Use Postgres" --context "We need transactions"')
    def decision(
        self,
        title: _Title,
        *,
        context: Annotated[str | None, "What called for a decision."] = None,
        decision: Annotated[str | None, "What was decided."] = None,
        consequences: Annotated[str | None, "What follows from it."] = None,
        status: Annotated[DecisionStatus, "Where it stands."] = "accepted",
        store: _Store = None,
        **labels: Unpack[KnowledgeLabels],
    ) -> Learned:
        """Record an architecture decision."""
        require_text(context=context, decision=decision, consequences=consequences)
        record = Decision(title=title, status=status, context=context, decision=decision, consequences=consequences)
        return self._remember(record, labels, store)

    @command(
        'fish learn "Use uv, not pip"',
        'fish learn fact "Amounts are whole cents" --file src/billing.py',
        "fish learn fact --subject api --relation hosted_on --object Fly --replace",
    )
    def fact(
        self,
        text: Annotated[str | None, "The fact in words."] = None,
        *,
        subject: Annotated[str | None, "The entity that it is about."] = None,
        relation: Annotated[str | None, "Any relation or property, such as depends_on or port."] = None,
        object: Annotated[str | None, "Another entity, or a value."] = None,
        replace: Annotated[bool, "End the validity of facts with the same subject and relation."] = False,
        store: _Store = None,
        **labels: Unpack[KnowledgeLabels],
    ) -> Learned:
        """Record a fact, as text or as a subject, relation and object."""
        require_text(text=text, subject=subject, relation=relation, object=object)
        fact = Fact(text=text, subject=subject, relation=relation, object=object)
        return self._remember(fact, labels, store, replace=replace)

    def _remember(
        self, record: Record, labels: KnowledgeLabels, store: str | None, *, replace: bool = False
    ) -> Learned:
        other = self._other_store(store)
        workspace = (self._workspace_if_any() or other) if other else self._workspace()
        done = _keep(other or workspace, labelled(workspace, record, labels), replace=replace)
        if labels.get("pinned") and (warning := RulesInBrief(workspace).warning(done.id)):
            workspace.warn(warning)
        return _learned(other or workspace, done)

    def _other_store(self, name: str | None) -> Workspace | None:
        workspace = None if name is None else self._workspace_named(name)
        return workspace if workspace and workspace.name != PROJECT else None


def _place_of_rule(workspace: Workspace | None, typed: str) -> str:
    """A glob with no slash covers every folder below the one in which it was typed."""
    if not workspace:
        return typed
    path = project_path(workspace.store, typed)
    folder, _, name = path.rpartition("/")
    return f"{folder}/**/{name}" if folder and is_glob(typed) and "/" not in typed else path


def _learned(workspace: Workspace, done: Written) -> Learned:
    similar = similar_to(workspace, done.id)
    superseded = [entry.record for entry in workspace.stored.get_many(done.superseded).values()]
    titles = {record.id: record.headline() for record in (*similar, *superseded)}
    return Learned(**vars(done), similar=[record.id for record in similar], labels=titles)


def _keep(destination: Workspace, draft: Record, *, replace: bool = False) -> Written:
    """In another store, a record takes no scope from whoever works there, and no anchor to this project's files."""
    if destination.name != PROJECT:
        draft = draft.but(scope=draft.scope or "", anchors={})
    with destination.writing():
        return remember(destination, draft, replace=replace).in_store(destination.name)
