"""The paper's baselines, which learn from stars."""
