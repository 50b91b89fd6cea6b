"""Timing training beside a textbook implementation and another library."""
