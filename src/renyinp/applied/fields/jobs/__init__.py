"""What is asked only of fields: maps, and scores at hidden places."""
