"""Learning from what happens in a session: rules over its steps, asking the agent, and the inbox of proposals."""
