"""The HTML report: a page that works offline, in which recorded text is only ever text."""
