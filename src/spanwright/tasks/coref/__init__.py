"""The task `coref`: find mentions in parsed text, and give each its best antecedent or none."""
