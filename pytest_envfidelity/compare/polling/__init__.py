"""Polls: reads of something that a write left pending, which fold into their outcome."""
