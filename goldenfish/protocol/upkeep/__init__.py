"""Changing what is stored: importing, editing, erasing, moving and consolidating."""
