"""A file for each public function, named as its command is."""
