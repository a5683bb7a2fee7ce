"""A provider's words, made fit for a chat."""

import re

# Chats differ in what they take for a mention, a link or markup, and in how that is escaped. None uses these.
_OTHER_SIGNS = re.compile(r"[^\w ,.:;/%()+='-]|(?<![A-Z0-9])_|_(?![A-Z0-9])")  # RUNPOD_API_KEY stays whole.
# A colon or a dot within a word, except the point of a decimal number.
_LINKS = re.compile(r"://|:(?=\S)|\.(?=[^\s\d])|(?<!\d)\.(?=\d)|\.(?=\d+\.\d)")


def plain(text: str, longest: int) -> str:
    words = _LINKS.sub(" ", _OTHER_SIGNS.sub(" ", text[:longest])).split()
    return " ".join(words) + ("..." if text[longest:] else "")
