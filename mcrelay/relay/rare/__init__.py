"""Rare events, by weighted ensembles. docs/rare-events.md gives the method."""
