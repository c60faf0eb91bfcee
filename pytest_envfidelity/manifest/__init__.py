"""Tools: read or infer them, match a call to one, and build and check its arguments."""
