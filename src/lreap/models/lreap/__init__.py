"""LREAP: an ensemble of local autoencoders."""
