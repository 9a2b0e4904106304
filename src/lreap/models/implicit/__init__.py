"""Models of who took what, which need no stars."""
