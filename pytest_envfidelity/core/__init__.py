"""What every layer shares: messages, bodies, exact JSON, clocks, files and errors."""
