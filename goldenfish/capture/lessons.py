"""What a session's steps teach, by the rules alone. Finding that needs no store."""

from typing import NamedTuple

from goldenfish.capture.recoveries import Recovery, recoveries
from goldenfish.capture.requests import facts_to_remember
from goldenfish.harnesses.steps import Request, Step
from goldenfish.text.secrets.private import PRIVATE

# A recovery that ends in the new steps may have begun so many steps before them.
_LOOK_BACK = 40


class Wish(NamedTuple):
    """A fact that the user asked to have remembered, and the message that asked."""

    request: Request
    fact: str


Lesson = Recovery | Wish


def lessons_in(steps: list[Step], new: int | None = None, *, is_users: bool = True) -> list[Lesson]:
    """Find the lessons that end in the last `new` steps, or in any.

    Without `is_users`, the requests are an agent's words to its subagent, and ask for nothing to be remembered.
    """
    first_new = 0 if new is None else len(steps) - new
    new_steps = set(steps[first_new:])
    found = (each for each in recoveries(steps[max(0, first_new - _LOOK_BACK) :]) if each.passed.step in new_steps)
    requests = [step for step in steps[first_new:] if isinstance(step, Request) and is_users]
    wishes = (Wish(request, fact) for request in requests for fact in facts_to_remember(request.text))
    return [*found, *(wish for wish in wishes if PRIVATE not in wish.fact)]
