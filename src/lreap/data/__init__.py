"""What was observed: ids, interactions and the catalogue."""
