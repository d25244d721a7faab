"""`recall --error`: finding the failures in a log, and the stored fixes for them."""
