"""Choosing and ordering the memories that answer a query or an error."""
