"""Changes in the mean of one series or many, over all scales."""
