"""Refuse regular expressions that could hang us. Conservative: some harmless patterns are refused too."""

import re
from collections.abc import Iterator
from re import _compiler, _parser  # type: ignore[attr-defined]  # the only way to see a pattern as `re` does
from typing import Any

Node = tuple[Any, Any]  # an operation of `re`'s parser, and its argument

_MAX_LENGTH = 500
_MANY = 100  # the ways to match that an unbounded repeat counts for
_MAX_WAYS = 8 * _MANY**2
_REPEATS = ("MAX_REPEAT", "MIN_REPEAT", "POSSESSIVE_REPEAT")
_SINGLES = ("LITERAL", "NOT_LITERAL", "IN", "ANY")
_SLOW = "it can backtrack for too long: avoid nested or overlapping repeats"


def problem(pattern: str) -> str | None:
    if len(pattern) > _MAX_LENGTH:
        return f"it is longer than {_MAX_LENGTH} characters"
    try:
        re.compile(pattern)
        tree = _parser.parse(pattern)
    except (re.error, OverflowError, RecursionError, ValueError) as error:
        return f"it is not a valid regular expression: {error}"
    if tree.getwidth()[0] == 0:
        return "it matches the empty string"
    nodes = list(_walk(tree))
    if any(op.name.startswith("GROUPREF") for op, _ in nodes):
        return "it has a backreference, which can backtrack for too long"
    # Ordinary text, a few other scripts, and every character that the pattern itself names.
    named = [argument for op, argument in nodes if op.name == "LITERAL"]
    for op, items in nodes:
        if op.name == "IN":
            named += [item if kind.name == "LITERAL" else item[0] for kind, item in items if kind.name in _NAMING]
    alphabet = "".join(map(chr, {*range(256), *named})) + "あ漢я٣　"
    return _SLOW if _Ambiguity(alphabet, tree, nodes).ways(tree, frozenset()) > _MAX_WAYS else None


_NAMING = ("LITERAL", "RANGE")


def _children(node: Node) -> list[Any]:
    op, argument = node
    if op.name == "BRANCH":
        return list(argument[1])
    if op.name == "ATOMIC_GROUP":
        return [argument]
    return [argument[-1]] if op.name in (*_REPEATS, "SUBPATTERN", "ASSERT", "ASSERT_NOT") else []


def _walk(sequence: Any) -> Iterator[Node]:
    for node in sequence:
        yield node
        for child in _children(node):
            yield from _walk(child)


class _Ambiguity:
    """Counts the ways in which a pattern can read one text. A choice that the next character settles is free."""

    def __init__(self, alphabet: str, tree: Any, nodes: list[Node]) -> None:
        flags = tree.state.flags
        for op, argument in nodes:
            if op.name == "SUBPATTERN":
                flags |= argument[1] & (re.IGNORECASE | re.DOTALL)
        self._accepted = {
            id(node): frozenset(_compiler.compile(_parser.SubPattern(tree.state, [node]), flags).findall(alphabet))
            for node in nodes
            if node[0].name in _SINGLES
        }

    def first(self, sequence: Any, following: frozenset[str]) -> frozenset[str]:
        """The characters that can come first in `sequence` and then `following`."""
        for node in reversed(list(sequence)):
            if node[0].name in _SINGLES:
                following = self._accepted[id(node)]
            elif children := _children(node):
                starts = frozenset[str]().union(*(self.first(child, following) for child in children))
                skippable = node[0].name.startswith("ASSERT") or (node[0].name in _REPEATS and node[1][0] == 0)
                following = starts | following if skippable else starts
        return following

    def ways(self, sequence: Any, following: frozenset[str]) -> int:
        total = 1
        for node in reversed(list(sequence)):
            total *= self._ways_of(node, following)
            following = self.first([node], following)
        return min(total, _MAX_WAYS + 1)

    def _ways_of(self, node: Node, following: frozenset[str]) -> int:
        op, argument = node
        children = _children(node)
        if op.name in _REPEATS:
            least, most, body = argument
            starts = self.first(body, frozenset())
            inner = self.ways(body, following | starts if most > 1 else following)
            if most > 1 and body.getwidth()[0] == 0:
                inner += 1
            counts = min(most - least + 1, _MANY) if starts & following else 1
            return int(inner ** min(most, _MANY) * counts)
        ways = [self.ways(child, following) for child in children]
        if op.name.startswith("ASSERT") and children[0].getwidth()[1] > _MANY:
            return ways[0] * _MANY  # it reads far ahead, each time that it is reached
        starts_of = [self.first(child, following) for child in children]
        overlap = sum(map(len, starts_of)) > len(frozenset[str]().union(*starts_of))
        overlap = overlap or sum(child.getwidth()[0] == 0 for child in children) > 1
        return sum(ways) if overlap else max(ways, default=1)
