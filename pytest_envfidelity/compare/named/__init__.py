"""The default reading: ids and clocks are known by the names of their fields."""
