"""Learners: integer features and gold labels in, weights out."""
