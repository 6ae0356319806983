from support.newcomers import desk

__all__ = ["desk"]
