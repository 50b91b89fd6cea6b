"""Answers to act on: thresholds, anomalies, and what to measure next."""
