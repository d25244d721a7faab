"""What the live store says of other agents: their handoffs, their work in hand, and the tasks that they have taken."""

from goldenfish.bubble.plan import Plan
from goldenfish.flows.overflow import settle
from goldenfish.live.items import AGENT, LEASE
from goldenfish.live.leases import tasks_of
from goldenfish.live.link import Live
from goldenfish.records.presence import Presence
from goldenfish.records.values import Json
from goldenfish.sharing.timing import lease_seconds
from goldenfish.tank import Tank


def agents_at_work(tank: Tank, live: Live) -> list[Presence]:
    """List those that were active within a lease's time, the latest first."""
    now, found = live.now(), []
    holders = {lease.record.id: lease.mark for lease in live.mirror.items(LEASE, now)}
    for item in sorted(live.mirror.items(AGENT, now), key=lambda item: -item.post.at):
        if now - item.post.at < lease_seconds(tank):
            agent, branch = item.post.sender
            tree = tasks_of(item)
            held = [task for task in tree.tasks if holders.get(task.id) == item.mark]
            task = next((task for task in held if task.id == tree.current), next(iter(held), None))
            about: Json = {
                "scope": item.record.scope or None,
                "author": item.record.author,
                "active_at": item.post.stamp,
            }
            is_here = item.mark == live.mark_of(agent)
            found.append(Presence(agent=agent, branch=branch, task=task, is_here=is_here, **about))
    return found


def give_up_lost_tasks(tank: Tank, live: Live) -> dict[str, str]:
    """Move the tasks that are no longer this agent's to the backlog, which keeps them if nobody else ever pushes."""
    if lost := live.leases.lost(tank.bubble):
        with tank.writing():
            plan = Plan(tank)
            leaving = [task for task in plan.bubble.tasks if task.id in lost]
            plan.bubble.remove(*lost)
            settle(plan, leaving)
    return lost
