"""Times in answers: how they are spelled, when each side answered, and where a time came from."""
