"""An IAM token: the one given, or a new one for a service account."""

from datetime import timedelta

from gpuhunt_catalog.scrape import Key, Record, Scrape, ScrapeError, read_key_file

TOKEN = "NEBIUS_IAM_TOKEN"
ACCOUNT = "NEBIUS_SERVICE_ACCOUNT_ID"
PUBLIC_KEY = "NEBIUS_PUBLIC_KEY_ID"
PRIVATE_KEY = "NEBIUS_PRIVATE_KEY_FILE"
KEYS = (
    Key(ACCOUNT, unless=TOKEN),
    Key(PUBLIC_KEY, unless=TOKEN),
    Key(PRIVATE_KEY, aliases=("NEBIUS_PRIVATE_KEY",), unless=TOKEN),
    Key(TOKEN, required=False, gives="a login for 12 hours, in place of a service account"),
)
EXCHANGE = "https://auth.eu.nebius.com/oauth2/token/exchange"


class Grant(Record):
    access_token: str


def access_token(scrape: Scrape) -> str:
    return scrape.key(TOKEN) or scrape.token(lambda: _log_in(scrape))


def _log_in(scrape: Scrape) -> str:
    form = {
        "grant_type": "urn:ietf:params:oauth:grant-type:token-exchange",
        "requested_token_type": "urn:ietf:params:oauth:token-type:access_token",
        "subject_token_type": "urn:ietf:params:oauth:token-type:jwt",
        "subject_token": scrape.secret(_assertion(scrape)),
    }
    return scrape.api(EXCHANGE).post(form=form).parse(Grant).access_token


def _assertion(scrape: Scrape) -> str:
    try:
        import jwt
        from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
        from cryptography.hazmat.primitives.serialization import load_pem_private_key
    except ImportError:
        raise ScrapeError('a service account needs PyJWT: pip install "pyjwt[crypto]"') from None
    try:
        key = load_pem_private_key(_pem(scrape.key(PRIVATE_KEY)), password=None)
    except (ValueError, TypeError):
        key = None
    if not isinstance(key, RSAPrivateKey):
        raise ScrapeError(f"{PRIVATE_KEY} must give an RSA private key in PEM form, with no passphrase.")
    account = scrape.key(ACCOUNT)
    claims = {"iss": account, "sub": account, "exp": scrape.at + timedelta(minutes=5)}
    return jwt.encode(claims, key, "RS256", headers={"kid": scrape.key(PUBLIC_KEY)})


def _pem(value: str) -> bytes:
    if value.startswith("-----"):
        # A key that was copied out of a JSON file has its line breaks escaped.
        return value.replace("\\n", "\n").encode()
    try:
        return read_key_file(value)
    except OSError as error:
        raise ScrapeError(f"{PRIVATE_KEY} is neither a PEM key nor a readable file: {error.strerror}.") from None
