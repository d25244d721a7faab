"""The doors through which an agent's harness comes in: hooks and MCP."""
