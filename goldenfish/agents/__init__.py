"""Working inside an agent harness: hooks, hints, handoffs, lessons, reflection and setup."""
