"""Ways of speaking that one call does not give away, so that they are learned from the whole capture."""
