"""Bodies that have parts but are no JSON, read as JSON values so that pointers, ids and rules work in them."""
