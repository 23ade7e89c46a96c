"""Evolving a controller for a plant."""
