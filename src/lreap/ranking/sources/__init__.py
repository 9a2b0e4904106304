"""The models that offer candidates and score them. Each file holds one, with its features."""
