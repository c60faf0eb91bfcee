"""One run, from settings to report. The plugin, the command and the Python API share it."""
