"""What creates, updates and deletes do to the store."""
