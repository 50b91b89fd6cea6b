"""An expert turns known rows into beliefs. A panel has some in order, and reads their beliefs as outputs."""
