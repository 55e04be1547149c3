from tests.kinds.surrogates.conftest import finished, tiny, unbroken

__all__ = ["finished", "tiny", "unbroken"]
