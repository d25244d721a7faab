"""The protocol: the Bubble, the Gravel Cache, the Castle and the five flows between them."""
