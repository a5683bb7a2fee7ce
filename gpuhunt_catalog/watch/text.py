"""A provider's words, made fit for a chat."""

import re

# Chats differ in what they take for a mention, a link or markup, and in how that is escaped. None uses these.
_OTHER_SIGNS = re.compile(r"[^\w ,.:;/%()+='-]|_")
_LINKS = re.compile(r"(?<=[^\W\d])[.:](?=\S)|://")


def plain(text: str, longest: int) -> str:
    words = _LINKS.sub(" ", _OTHER_SIGNS.sub(" ", text[:longest])).split()
    return " ".join(words) + ("..." if text[longest:] else "")
