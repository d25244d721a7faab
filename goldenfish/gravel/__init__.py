"""The Gravel Cache: what has left the Bubble and may be wanted back."""
