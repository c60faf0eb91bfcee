"""What plans are made of: the text with its lines, placeholders, and the request that a step spells."""
