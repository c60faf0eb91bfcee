"""Which call of one recording is which call of another, judged from the requests."""
