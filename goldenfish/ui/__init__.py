"""`fish ui`: the memory on a whole screen. It is a door like the command line, and calls only `Memory`'s methods."""
