"""Finds out which path segments are values, by following them through the answers."""
