"""Every command, declared once: a method here is both the Python API and the command line."""
