"""The ways an agent harness reaches the memory: hooks and MCP."""
