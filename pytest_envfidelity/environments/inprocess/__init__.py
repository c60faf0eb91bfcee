"""Running an ASGI or WSGI application without a server."""
