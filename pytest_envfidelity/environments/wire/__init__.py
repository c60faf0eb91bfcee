"""How calls and answers travel to an environment that is a server or an application."""
