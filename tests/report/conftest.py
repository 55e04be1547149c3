from tests.pages.conftest import studies

__all__ = ["studies"]
