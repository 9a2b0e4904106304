"""The paper's experiment, and the verdicts on its claims."""
