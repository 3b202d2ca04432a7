"""Facts from text: tuples, slots, values and events."""
