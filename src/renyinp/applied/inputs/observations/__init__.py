"""Users' arrays, frames and files as one type, and results back in the form that they came in."""
