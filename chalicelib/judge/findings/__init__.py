"""One small check per finding code."""
