"""What each route does: one class for each kind of read and write."""
