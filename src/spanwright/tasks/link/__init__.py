"""The task `link`: mentions get ids in a knowledge base, or none. See docs/linking.md."""
