"""What people are likely to try, learnt from who rated what."""
