"""Run `pytest` in this folder. pytest.ini names the application, and sends the key that is made here."""

import os
import secrets

os.environ.setdefault("BOOKS_KEY", secrets.token_hex())
