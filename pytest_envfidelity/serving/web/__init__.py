"""The server. Everything here needs the `serve` extra."""
