"""Changing what is stored at large: importing, following and erasing."""
