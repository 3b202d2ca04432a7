"""Semantic roles, on arrays: candidates from trees, their features, and the joint choice."""
