"""The runs that an experimenter could make: the factors, their settings, and the limits among them."""
