"""One module for each kind of environment."""
