"""Text with a separator between its cells."""
