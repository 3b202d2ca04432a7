"""Decoders: score arrays in, structures out."""
