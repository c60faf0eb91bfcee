"""Results and coverage as JSON, text, HTML and transcripts."""
