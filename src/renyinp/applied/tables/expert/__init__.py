"""A neural process as an expert."""
