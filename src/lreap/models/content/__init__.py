"""What the catalogue says of items that have few ratings or none."""
