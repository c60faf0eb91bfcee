"""How an entity is spelled in an answer."""
