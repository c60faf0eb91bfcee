"""The Evidence files that REA writes."""
