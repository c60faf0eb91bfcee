"""Rules for noise and accepted changes: reading them, applying them, and learning rules from twins."""
