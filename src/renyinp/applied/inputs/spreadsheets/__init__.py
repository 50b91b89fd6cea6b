"""Reading and writing tables as people save them. Nothing here knows of series or models, or imports torch."""
