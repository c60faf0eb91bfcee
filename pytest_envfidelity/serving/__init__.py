"""The server of the built-in environment, and its bundle."""
