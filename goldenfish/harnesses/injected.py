"""Taking out of a message what its author did not write: the harness's context, and goldenfish's own."""

import re
from typing import Any

from goldenfish.harnesses.loose_json import as_text

_TAGS = (
    "goldenfish-memory|system-reminder|command-name|command-message|local-command-stdout|local-command-stderr|"
    "local-command-caveat|bash-stdout|bash-stderr|task-notification|ide_selection|ide_opened_file|"
    "user-prompt-submit-hook|environment_context|user_instructions|user_shell_command|turn_aborted|"
    "hook_context|session_context|loaded_context"
)
_OPENING = rf"(<|&lt;)({_TAGS})(>|&gt;)"
_WHOLE_MESSAGES = ("# AGENTS.md instructions", "<skill>", "<task-notification>", "[Request interrupted by user")
_THOUGHTS = ("thinking", "reasoning", "reasoning_text")


def spoken_text(content: Any) -> str:
    """Join what was really said in a message's content, which is a string or a list of blocks."""
    texts = (without_injected(text) for text in _texts(content) if not text.startswith(_WHOLE_MESSAGES))
    return "\n\n".join(filter(None, map(_typed_part, texts)))


def output_text(content: Any) -> str:
    """Join what a tool printed, which is a string or a list of blocks."""
    return without_injected("\n\n".join(filter(None, _texts(content))))


def without_injected(text: str) -> str:
    if "<" not in text and "&lt;" not in text:
        return text.strip()
    pattern = re.compile(_OPENING)
    kept = []
    start = position = 0
    unclosed: set[str] = set()
    while opening := pattern.search(text, position):
        position = opening.end()
        closing = f"{opening[1]}/{opening[2]}{opening[3]}"
        end = -1 if closing in unclosed else text.find(closing, position)
        if end < 0:
            unclosed.add(closing)
            # A tag that ends its line opens a block that was cut short. Any other is being talked about.
            if not text.startswith(("\n", "\r\n"), position):
                continue
        kept.append(text[start : opening.start()])
        start = position = len(text) if end < 0 else end + len(closing)
    return "".join([*kept, text[start:]]).strip()


def _texts(content: Any) -> list[str]:
    blocks = content if isinstance(content, list) else [content]
    texts = []
    for block in blocks:
        if not isinstance(block, dict):
            texts.append(as_text(block))
        elif not block.get("thought") and block.get("type") not in _THOUGHTS:
            texts.append(as_text(block.get("text") or block.get("refusal")))
    return texts


def _typed_part(text: str) -> str:
    """Find what the person typed, where a harness wrapped it in context of its own."""
    for tag in ("user_query", "command-args"):
        if text.startswith("<") and text.endswith(f"</{tag}>") and f"<{tag}>" in text:
            return text.partition(f"<{tag}>")[2].removesuffix(f"</{tag}>").strip()
    return text
