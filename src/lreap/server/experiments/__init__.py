"""What the served lists led to: the counts of each variant, and the verdict of an A/B test."""
