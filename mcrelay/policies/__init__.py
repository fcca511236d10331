"""Policies: their names, training, storage and deployment on the engine."""
