"""This module defines the product's errors. Each message names the cause and, where there is one, the way out."""

from collections.abc import Iterable


class CatalogError(Exception):
    """This is the base class of every error that is raised on purpose."""


class UsageError(CatalogError, ValueError):
    """A filter, a setting or a file is invalid."""


class UnknownNameError(UsageError):
    """A filter names something that neither our tables nor the catalog know."""

    def __init__(self, message: str, filter_name: str = "", name: str = "") -> None:
        super().__init__(message)
        self.filter_name, self.name = filter_name, name


class NotFoundError(CatalogError, LookupError):
    """The offer, version or volume does not exist."""


class StoreError(CatalogError):
    """The store cannot be read or written."""


class NotPublishedError(StoreError):
    """The provider has no version yet, or the store has no provider."""


class LeftOutError(Exception):
    """A row or an offer cannot be converted to another format, and is left out.

    The message is printed after a count of such rows, so "with no price" becomes "3 with no price".
    """


def _closest(word: str, choices: Iterable[str], cutoff: float) -> list[str]:
    from difflib import get_close_matches  # A query that has no mistake does without it.

    return get_close_matches(word, choices, n=1, cutoff=cutoff)


def misspelled(word: str, choices: Iterable[str]) -> str | None:
    """Return the choice of which a word is almost certainly a misspelling, or None.

    The match is stricter than that of `did_you_mean`, because here a word that is not among the choices may be valid.
    """
    return next(iter(_closest(word.lower(), {*choices}, 0.85)), None)


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """Return a sentence that suggests the closest choice, to append to an error, or "" if no choice is close."""
    by_folded = {choice.casefold(): choice for choice in sorted(choices)}
    folded = word.casefold()
    # Next to digits, O and I are nearly always a mistyped 0 and 1.
    as_digits = folded.translate(str.maketrans("oi", "01"))
    close = [as_digits] if as_digits in by_folded else _closest(folded, by_folded, 0.6)
    return f" Did you mean {' '.join(by_folded[close[0]].split())}?" if close else ""


def whole_traceback(error: BaseException) -> str:
    """Return an error's traceback, including the causes that `raise ... from None` hides."""
    from traceback import format_exception

    cause: BaseException | None = error
    while cause:
        cause.__suppress_context__ = False
        cause = cause.__cause__ or cause.__context__
    return "".join(format_exception(error)).rstrip()
