"""Mapping a field from its values at some places."""
