"""Where operations, entities and arguments sit in an API's messages."""
