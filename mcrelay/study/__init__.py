"""Whole runs: several policies, their file, their trace and their table."""
