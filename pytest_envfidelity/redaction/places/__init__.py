"""Where each format keeps values under names."""
