"""Adding to the Castle."""

from collections.abc import Sequence
from typing import Annotated, Unpack

from goldenfish.castle.knowledge import remember
from goldenfish.commands.base import Commands, as_list, command, require_text
from goldenfish.commands.labels import KnowledgeLabels, labelled
from goldenfish.records.kinds import Decision, DecisionStatus, Fact, Fix, Recipe, Record
from goldenfish.records.written import Written
from goldenfish.store.discovery import PROJECT
from goldenfish.tank import Tank
from goldenfish.text.secrets.private import without_home

_Title = Annotated[str, "One line that names it."]
_Store = Annotated[str | None, "Keep it in this store, such as `personal`, and not in the project's.", "NAME"]


class Learn(Commands):
    """Record a fact, a fix, a decision or a recipe.

    A sentence with no command before it is recorded as a fact.
    """

    @command
    def recipe(
        self,
        title: _Title,
        *,
        steps: Annotated[Sequence[str], "A step, in order.", "--step"] = (),
        lesson: Annotated[str | None, "What to remember next time."] = None,
        store: _Store = None,
        **labels: Unpack[KnowledgeLabels],
    ) -> Written:
        """Record a plan that worked."""
        require_text(step=steps, lesson=lesson)
        return self._remember(Recipe(title=title, steps=as_list(steps), lesson=lesson), labels, store)

    @command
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
    ) -> Written:
        """Record a failure and its cure."""
        require_text(error=error, cause=cause, tried=tried, solution=solution)
        error = error and without_home(error, self._caller.home)  # it may have come through a pipe, unread
        fix = Fix(title=title, error=error, cause=cause, tried=as_list(tried), solution=solution)
        if from_failure is None:
            return self._remember(fix, labels, store)
        from goldenfish.capture.answers import learn_from_failure

        tank = self._tank()
        destination = self._other_store(store)

        def keep(whole: Record) -> Written:
            return _remember_elsewhere(destination, whole) if destination else remember(tank, whole)

        return learn_from_failure(tank, labelled(tank, fix, labels), from_failure, keep)

    @command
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
    ) -> Written:
        """Record an architecture decision."""
        require_text(context=context, decision=decision, consequences=consequences)
        record = Decision(title=title, status=status, context=context, decision=decision, consequences=consequences)
        return self._remember(record, labels, store)

    @command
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
    ) -> Written:
        """Record a fact, as text or as a subject, relation and object."""
        require_text(text=text, subject=subject, relation=relation, object=object)
        return self._remember(
            Fact(text=text, subject=subject, relation=relation, object=object), labels, store, replace=replace
        )

    def _remember(
        self, record: Record, labels: KnowledgeLabels, store: str | None, *, replace: bool = False
    ) -> Written:
        if destination := self._other_store(store):
            draft = labelled(self._tank_if_any() or destination, record, labels)
            return _remember_elsewhere(destination, draft, replace=replace)
        tank = self._tank()
        draft = labelled(tank, record, labels)
        with tank.writing():
            return remember(tank, draft, replace=replace)

    def _other_store(self, name: str | None) -> Tank | None:
        tank = None if name is None else self._tank_named(name)
        return tank if tank and tank.name != PROJECT else None


def _remember_elsewhere(destination: Tank, draft: Record, *, replace: bool = False) -> Written:
    """The record takes no scope from whoever works in that store, and no anchor to this project's files."""
    with destination.writing():
        draft = draft.but(scope=draft.scope or "", anchors={})
        return remember(destination, draft, replace=replace).in_store(destination.name)
