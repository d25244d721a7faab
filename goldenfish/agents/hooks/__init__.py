"""From the event that a harness sends to the answer, and the work that is left for later."""
