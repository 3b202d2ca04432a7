"""Pretrained Hugging Face models: as annotators, and to answer, summarise, translate and generate.

Only `sources`, `classifier` and `functions` work without PyTorch. See docs/pretrained.md.
"""
