"""Models in plain Python: their settings, state, draws and metrics. Nothing here is compiled."""
