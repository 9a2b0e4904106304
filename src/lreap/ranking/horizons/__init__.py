"""Lists for the very next item and for the coming days, from interest, sequence and trend."""
