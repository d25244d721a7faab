"""What the live store knows of an agent."""

from goldenfish.records.kinds import Task
from goldenfish.records.values import Value


class Presence(Value):
    """An agent at work. `task` is its current one, or else the first that it holds."""

    agent: str
    branch: str | None
    task: Task | None
    scope: str | None
    author: str | None
    active_at: str
    # Whether it works in this very checkout.
    is_here: bool
