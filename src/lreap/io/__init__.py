"""Readers of files and frames, by format. Imported only when something is read."""
