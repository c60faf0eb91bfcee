"""Work against running applications: plans, the recorder, baselines and databases."""
