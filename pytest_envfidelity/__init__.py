"""Does this stand-in behave like the real application?"""

__version__ = "0.1.0"
