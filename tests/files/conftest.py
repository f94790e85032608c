import pytest


@pytest.fixture
def warned(recwarn):
    """Gives the text of the warnings so far."""
    return lambda: "\n".join(str(w.message) for w in recwarn if w.category is UserWarning)
