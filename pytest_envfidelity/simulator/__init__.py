"""A stateful stand-in, learned from one capture."""
