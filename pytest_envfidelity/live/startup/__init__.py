"""What each Python of a started version runs first."""
