"""What a hook says at the moment of need."""
