"""Label or correct texts one at a time, beside a model that learns. See docs/correcting.md."""
