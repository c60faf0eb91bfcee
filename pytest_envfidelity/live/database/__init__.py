"""Two databases, compared row by row. It needs the extra `db`."""
