"""When a call fails, and in which words."""
