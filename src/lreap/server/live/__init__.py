"""The live store: changes that count at once, and are later folded into the model file."""
