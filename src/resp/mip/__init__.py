"""What if a block cannot be listed? The integer programs, in CVXPY.

CVXPY takes a second to import, so the rest of the package imports these modules on first use.
"""
