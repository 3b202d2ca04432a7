"""Templates to integer features to linear scores."""
