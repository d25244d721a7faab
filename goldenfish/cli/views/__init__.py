"""Results as lines of styled text. One view serves the terminal and the pipe alike."""
