"""Timing training and prediction beside a textbook implementation of the same models."""
