"""Lists: filters, order, paging and envelopes."""
