"""Text in a CSV cell, kept from being run as a spreadsheet's formula."""

# The apostrophe is among them so that `from_text` can tell ours from the text's own.
_FORMULA_STARTS = ("=", "+", "-", "@", "'")


def as_text(value: str) -> str:
    return f"'{value}" if value.lstrip().startswith(_FORMULA_STARTS) else value


def from_text(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and cell[1:].lstrip().startswith(_FORMULA_STARTS) else cell
