"""Who calls, and with what: a probe's credentials are sent as the environment gave them, or as the user supplies them.

`uses.py`, `logins.py` and `callers.py` read the probe before anything runs. `flow.py` then signs each call.
"""
