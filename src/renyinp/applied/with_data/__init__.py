"""A model with the data that it is asked about. Whatever differs between series, fields and campaigns is here."""
