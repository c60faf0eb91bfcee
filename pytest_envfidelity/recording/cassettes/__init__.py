"""Cassettes, as VCR.py and its relatives write them. Each interaction is brought into the shape of a HAR entry."""
