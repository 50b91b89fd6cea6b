"""Everything that is asked of a model, each written once, on beliefs."""
