"""The same answers as ``plain``, but fast, and for continuous features too. See ``best.py``."""
