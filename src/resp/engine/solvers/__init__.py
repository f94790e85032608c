"""The ways to find a row's best point. Each serves every goal that it can."""
