"""Dependency parsing on arrays: a beam search for the tree, then a choice of each arc's label."""
