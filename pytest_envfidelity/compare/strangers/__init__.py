"""Keeping writes off entities that only share an id with one that the probe made."""
