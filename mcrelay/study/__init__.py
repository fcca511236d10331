"""Checking what a user asks for, and the one runner that carries it out."""
