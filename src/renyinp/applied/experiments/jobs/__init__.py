"""What is asked only of experiments: the next runs, and how soon they find the best."""
