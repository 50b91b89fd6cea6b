"""The method: the bound, objectives, models, layers, distributions and tasks. It needs only torch and pydantic."""
