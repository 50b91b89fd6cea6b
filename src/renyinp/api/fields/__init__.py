"""What each verb does with fields, or with a single experiment."""
