"""`python -m pytest_envfidelity` is the envfidelity command."""

from pytest_envfidelity.cli.main import main

raise SystemExit(main())
