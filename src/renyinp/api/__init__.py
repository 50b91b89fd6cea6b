"""The public functions, a file each. A function has the name of its command."""
