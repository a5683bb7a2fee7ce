"""This module keeps secrets out of one poll's offers, messages and recordings."""

import os
from collections.abc import Mapping

import pyarrow as pa
import pyarrow.compute as pc

from ..model.redaction import REDACTED, forms_of, redact, secrets_in
from .parts import OpenPart

# These columns never hold free text from a reply, so they are not searched for secrets.
_OUR_OWN = ("id", "provider", "part", "stock", "currency", "machine_kind", "continent", "terms", "fee_details")


class Secrets:
    """This class knows one poll's secrets, and removes them from text and rows."""

    def __init__(self, keys: Mapping[str, str], *, replayed: bool = False) -> None:
        """Collect the environment's secrets. `keys` are the scraper's credentials, by name."""
        self._given = {value: f"{REDACTED}-{name}" for name, value in keys.items()}
        self._others = secrets_in(os.environ)
        self._replayed = replayed

    def add(self, value: str) -> None:
        """Treat a further value, such as an access token, as one of the scraper's credentials."""
        if not value.startswith(REDACTED):
            self._given.setdefault(value, f"{REDACTED}-{len(self._given):03}")

    def clean(self, text: str) -> str:
        """Return the text without secrets, e-mail addresses or IP addresses, for a message or a recording."""
        text = redact(text, self._others | self._given)
        # A team's name may be too short to replace everywhere, but a whole segment of a path is no chance match.
        for secret, stand_in in list(self._given.items()):
            text = text.replace(f"/{secret}/", f"/{stand_in}/")
        return text

    def message(self, text: str) -> str:
        """Return the text cleaned, and also without invalid Unicode, which could be neither stored nor printed."""
        return self.clean(text).encode(errors="replace").decode()

    def without_echoes(self, part: OpenPart, rows: pa.Table) -> pa.Table:
        """Return the rows that contain none of the scraper's credentials, and report the other rows as skipped.

        Other secrets in the environment are not looked for. The provider was never sent those, so a match would be a
        coincidence, as with the password "secure".
        """
        sought = [form for secret in list(self._given) for form in forms_of(secret)]
        if self._replayed:  # A recording holds only the placeholder, so the row's true value is lost.
            sought.append(f"{REDACTED}-")
        for field in rows.schema if sought else ():
            if field.type != pa.string() or field.name in _OUR_OWN or rows[field.name].null_count == len(rows):
                continue
            values = rows[field.name].unique().drop_null().to_pylist()
            if echoes := [value for value in values if any(secret in value for secret in sought)]:
                echoing = pc.is_in(rows[field.name], pa.array(echoes))
                for name in rows["instance_name"].filter(echoing).to_pylist():
                    clean = not any(secret in name for secret in sought)
                    part.skip(name if clean else None, f"its {field.name} echoes a credential")
                rows = rows.filter(pc.invert(echoing))
        return rows
