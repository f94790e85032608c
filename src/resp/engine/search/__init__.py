"""How high can the model's margin go, over the options that a row has?

numba takes a while to import, so the rest of the package imports ``tree_search`` on first use.
"""
