"""When a command or a hook talks to the live store, and what it tells it. `live` has the server and the mirror."""
