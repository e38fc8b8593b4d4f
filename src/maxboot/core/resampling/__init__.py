"""Bootstrap weights, the replicate loop, its reducers and its executors."""
