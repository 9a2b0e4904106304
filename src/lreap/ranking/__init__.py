"""The stages of a list: candidates from sources, their features, the ranker, then rules."""
