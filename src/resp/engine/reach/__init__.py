"""Which points can a row reach? Lists of all of them, and of the actions on one feature."""
