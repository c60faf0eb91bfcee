"""Two recordings or traces side by side, with nothing run."""
