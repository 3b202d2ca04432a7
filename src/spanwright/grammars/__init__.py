"""Grammars: those that users write, those that treebanks imply, and trees as dependencies."""
