"""A folder that the agentenv framework builds and runs."""
