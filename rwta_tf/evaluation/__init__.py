"""Readouts, the papers' protocols, and figures of merit that need no labels."""
