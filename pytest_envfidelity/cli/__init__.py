"""The envfidelity command: one module for each subcommand."""
