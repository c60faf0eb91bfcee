"""Probes against their twins: the same calls on another instance, where every difference is noise."""
