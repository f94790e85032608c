"""What does one call of ``explain`` work on? Its rows, its model, and how the model is asked."""
