"""Scoring stories against labels, and fitting settings to them."""
