"""From the capture's answers to types, entities, links and their history."""
