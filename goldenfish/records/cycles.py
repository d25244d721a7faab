"""Finding the circles in links between records."""


def find_cycles(links: dict[str, list[str]]) -> list[list[str]]:
    """Circles that share no member, each in the order of its links. Any other circle runs through one of them."""
    if not links:
        return []
    from graphlib import CycleError, TopologicalSorter

    remaining, cycles = dict(links), []
    while True:
        try:
            TopologicalSorter(remaining).prepare()
        except CycleError as error:
            cycle: list[str] = error.args[1][:0:-1]
            cycles.append(cycle)
            for id in cycle:
                del remaining[id]
        else:
            return cycles
