"""Known disagreements: their file, how an entry finds its step, and what it means for a verdict."""
