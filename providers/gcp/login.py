"""A service account's token and project. Only what is configured is used: no metadata server is asked."""

import json
from collections.abc import Mapping
from datetime import timedelta
from typing import Any

from gpuhunt_catalog.scrape import Key, Record, Scrape, ScrapeError, read_key_file

TOKEN_URL = "https://oauth2.googleapis.com/token"
SCOPES = ("https://www.googleapis.com/auth/cloud-billing.readonly", "https://www.googleapis.com/auth/compute.readonly")


class Grant(Record):
    access_token: str


class _ProjectKey(Key):
    """Defaults to the service account's own project. As a key's value, it has a stand-in that a replay knows."""

    def value(self, environment: Mapping[str, str]) -> str | None:
        project, credentials = super().value(environment), CREDENTIALS.value(environment)
        if project or not credentials:
            return project
        try:
            return str(_account(credentials).get("project_id") or "") or None
        except ScrapeError:
            return None  # The login reports it.


CREDENTIALS = Key("GOOGLE_APPLICATION_CREDENTIALS")
PROJECT = _ProjectKey("GOOGLE_CLOUD_PROJECT", required=False, gives="a project other than the service account's own")


def log_in(scrape: Scrape) -> str:
    try:
        from google.auth import crypt, jwt
    except ImportError:
        raise ScrapeError("Google Cloud needs google-auth: pip install google-auth") from None
    account = _account(scrape.key(CREDENTIALS.name))
    claims = {
        "iss": account["client_email"],
        "aud": TOKEN_URL,
        "scope": " ".join(SCOPES),
        "iat": int(scrape.at.timestamp()),
        "exp": int((scrape.at + timedelta(hours=1)).timestamp()),
    }
    try:
        signer = crypt.RSASigner.from_service_account_info(account)  # type: ignore[no-untyped-call]
        assertion = jwt.encode(signer, claims).decode()  # type: ignore[no-untyped-call]
    except (ValueError, TypeError):
        raise ScrapeError(f"the private_key in {CREDENTIALS.name} is damaged. Download a new key.") from None
    form = {"grant_type": "urn:ietf:params:oauth:grant-type:jwt-bearer", "assertion": scrape.secret(assertion)}
    return scrape.api(TOKEN_URL).post(form=form).parse(Grant).access_token


def _account(value: str) -> dict[str, Any]:
    """The key that `value` is, or is the path of."""
    try:
        account = json.loads(value if value.startswith("{") else read_key_file(value), strict=False)
    except OSError as error:
        raise ScrapeError(f"{CREDENTIALS.name} is neither JSON nor a readable file: {error.strerror}.") from None
    except ValueError:
        account = None
    if not (isinstance(account, dict) and {"client_email", "private_key"} <= account.keys()):
        raise ScrapeError(f"{CREDENTIALS.name} must give a service account's JSON key, with its private_key.")
    return account
