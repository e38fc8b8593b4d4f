"""Selection of the columns of a sparse linear model."""
