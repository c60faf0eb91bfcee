"""The id map, the differences, the rules, and the loop that runs one probe."""
