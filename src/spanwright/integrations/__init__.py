"""Spanwright inside other libraries. Each module needs its library; the core needs none."""
