"""The specification's reading: ids and clocks are known by the names of their fields."""
