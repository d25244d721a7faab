"""The steps of a session. Every harness's transcript, and every tool call that a hook is told of, becomes these.

What is marked private is taken out here, and so is the text that a command writes, so that nothing later can store it.
They are plain classes because importing `dataclasses` costs more than a quiet hook may spend.
"""

from typing import Any, Literal, NamedTuple

from goldenfish.harnesses.shell import without_written_text
from goldenfish.text.secrets.private import without_private

PlanStatus = Literal["pending", "active", "done", "dropped"]


class Place:
    """Where something stands in its transcript, which is what names it when it is stored.

    `entry` is the id of its message, where the harness gives one, and `part` tells the pieces of one message apart.
    `order` counts up through the transcript.
    """

    def __init__(self, session: str, entry: str, part: str, time: str, line: int, order: int) -> None:
        self.session = session
        self.entry = entry
        self.part = part
        self.time = time
        self.line = line
        self.order = order


class Step:
    """One thing that happened. A step that came from a hook's event, and not from a transcript, has no place."""

    place: Place | None = None


class Speech(Step):
    """Words, without whatever the harness or goldenfish had added to them. `speaker` is a name, if one was given."""

    def __init__(self, text: str, speaker: str | None = None) -> None:
        self.text = without_private(text)
        self.raw_text = text  # only for making ids
        self.speaker = speaker


class Request(Speech):
    """What the user said."""


class Reply(Speech):
    """What the model said."""


class Compaction(Step):
    """The harness replaced the model's context with a summary."""

    def __init__(self, summary: str) -> None:
        self.summary = without_private(summary)


class ToolUse(Step):
    """A call of a tool, and its result once that has come. A tool of no special kind gives this class itself.

    `passed` is None where the harness does not say. A result whose call was not found has a `result_place` alone.
    """

    passed: bool | None = None
    result_place: Place | None = None
    # Only for making ids: the output with what is private, and also with the harness's framing, where it had some.
    raw_output = framed_output = _output = ""

    def __init__(self, tool: str, arguments: Any) -> None:
        self.tool = tool
        self.arguments = arguments

    @property
    def output(self) -> str:
        return self._output

    @output.setter
    def output(self, text: str) -> None:
        self.raw_output, self._output = text, without_private(text, even_unclosed=False)


class Command(ToolUse):
    """A shell command. `passed` goes by its exit status, which a pipe may have hidden: see `shell.CommandLine`."""

    def __init__(self, tool: str, arguments: Any, text: str) -> None:
        super().__init__(tool, arguments)
        self.text = without_private(without_written_text(text))


class FileUse(ToolUse):
    """`paths` are as the model wrote them: absolute, or from the session's folder."""

    def __init__(self, tool: str, arguments: Any, paths: list[str]) -> None:
        super().__init__(tool, arguments)
        self.paths = [path for path in paths if path]


class Read(FileUse):
    """A file was opened."""


class Edit(FileUse):
    """Files were written, changed or deleted."""


class PlanItem(NamedTuple):
    """One line of the harness's own plan. `key` is its id there, if it has one. What is left empty has not changed."""

    key: str = ""
    title: str = ""
    status: PlanStatus | None = None
    description: str = ""
    after: tuple[str, ...] = ()


class PlanChange(ToolUse):
    """The model changed its plan. With `is_whole`, an item that is no longer listed has been given up."""

    def __init__(self, tool: str, arguments: Any, items: list[PlanItem], *, is_whole: bool) -> None:
        super().__init__(tool, arguments)
        self.items = items
        self.is_whole = is_whole
