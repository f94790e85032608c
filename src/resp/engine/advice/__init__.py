"""What should a person change? The smallest step on each feature, and the cheapest action."""
