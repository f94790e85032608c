"""What share of the actions on each feature does the model approve? Start at ``count``."""
