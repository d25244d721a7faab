"""The ways an agent harness reaches the memory: hooks, their setup, and MCP."""
