"""Spellings that several layers must recognise alike. Use `.pattern` to build a larger expression on one."""

from __future__ import annotations

import re

UUID = re.compile(r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}")
DAY = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")

NOT_IN_HEADER = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
"""Line breaks and other control characters, but for a tab."""

JSON_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"')

DIGITS_AS_ZEROS = bytes.maketrans(b"123456789", b"000000000")
"""For `bytes.translate`, to see the shape of a number or a time."""
GRAPHQL_ARGUMENT = re.compile(r"(?<!\w)(\w++)\s*+:\s*+\$(\w+)")
"""An argument's name, and the variable that it is given."""
