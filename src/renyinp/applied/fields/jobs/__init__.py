"""Maps of fields, and the splits on which a model of fields is trained and scored."""
