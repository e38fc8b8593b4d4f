"""Linear models with one design and many outcomes."""
