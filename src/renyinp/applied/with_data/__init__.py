"""A model with the data that it is asked about. Whatever differs between series and fields is settled here."""
