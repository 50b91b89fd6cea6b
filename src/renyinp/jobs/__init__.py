"""Whole jobs, which join training, scoring and reporting. Each is one command."""
