"""Is any reachable point approved, where no one feature is enough? Start at ``settle``."""
