"""The ranker turned round: lists are for items, and their candidates are users."""
