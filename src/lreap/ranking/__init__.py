"""The stages of a list: score, retrieve, filter, diversify."""
