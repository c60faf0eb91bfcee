"""The normalised store and what describes it."""
