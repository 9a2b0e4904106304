"""Users-by-items grids."""
