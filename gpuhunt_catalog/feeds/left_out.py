"""How an import or an export passes over one row."""


class LeftOutError(Exception):
    """An offer or a row that has no place in the result. The message is the reason, which is counted."""
