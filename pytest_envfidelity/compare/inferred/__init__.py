"""The `inferred` reading: ids and clocks are known by how they behave in the two answers."""
