"""Ids at the edge, a fit and an update as a whole, and the model file."""
