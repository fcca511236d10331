"""Rare events of any model, by weighted ensembles. docs/rare-events.md gives the method."""
