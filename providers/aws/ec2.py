"""DescribeInstanceTypes through boto3, with the declared keys and no others."""

from collections.abc import Sequence
from contextlib import closing
from itertools import islice
from typing import Any

from gpuhunt_catalog.scrape import Key, Scrape, ScrapeError

KEYS = (
    Key("AWS_ACCESS_KEY_ID", required=False, gives="machine types newer than the bundled table"),
    Key("AWS_SECRET_ACCESS_KEY", required=False),
    Key("AWS_SESSION_TOKEN", required=False),
    Key("AWS_PROFILE", required=False, secret=False),
    Key("AWS_ENDPOINT_URL_S3", required=False, aliases=("AWS_ENDPOINT_URL",), secret=False),
)
MOST_NAMES = 200  # EC2's limit on a filter's values.
MOST_PAGES = 50
# boto3's other sources ask a metadata address, or a login service that `scrape.route` cannot redirect.
PROFILE_SOURCES = ("shared-credentials-file", "config-file", "custom-process")


class UnusableKeysError(ScrapeError):
    """The keys were not sent."""


def has_keys(scrape: Scrape) -> bool:
    return bool(_key(scrape, "AWS_ACCESS_KEY_ID") or _key(scrape, "AWS_PROFILE"))


def describe(scrape: Scrape, region: str, names: Sequence[str]) -> list[Any]:
    """The entries that the region has for these types."""
    # boto3's timeouts hold for each read, and not at all for a credential_process.
    return scrape.within_deadline("DescribeInstanceTypes", lambda: _describe(scrape, region, names))


def _describe(scrape: Scrape, region: str, names: Sequence[str]) -> list[Any]:
    import boto3
    from botocore.config import Config

    url = f"https://ec2.{region}.amazonaws.com/"
    endpoint = scrape.route(url)
    key, secret, token = _credentials(scrape, bound_for_aws=endpoint == url)
    client = boto3.Session().client(
        "ec2",
        region_name=region,
        endpoint_url=endpoint,
        aws_access_key_id=key,
        aws_secret_access_key=secret,
        aws_session_token=token or None,
        # boto3's defaults wait for minutes on a region that is down, and its "auto" mode asks the metadata address.
        config=Config(
            connect_timeout=5,
            read_timeout=15,
            retries={"total_max_attempts": 2},
            defaults_mode="standard",  # type: ignore[arg-type]
        ),
    )
    with closing(client):
        pages = client.get_paginator("describe_instance_types").paginate(
            Filters=[{"Name": "instance-type", "Values": names[:MOST_NAMES]}], PaginationConfig={"PageSize": 100}
        )
        return [entry for page in islice(pages, MOST_PAGES) for entry in page["InstanceTypes"]]


def _key(scrape: Scrape, name: str) -> str:
    try:
        return scrape.key(name)
    except ScrapeError as error:
        raise UnusableKeysError(str(error)) from None


def _credentials(scrape: Scrape, *, bound_for_aws: bool) -> tuple[str, str, str]:
    if bound_for_aws and _key(scrape, "AWS_ENDPOINT_URL_S3"):
        raise UnusableKeysError("AWS_ENDPOINT_URL_S3 or AWS_ENDPOINT_URL is set, so the keys may not be AWS's")
    if not (key := _key(scrape, "AWS_ACCESS_KEY_ID")):
        return _from_profile(scrape, bound_for_aws=bound_for_aws)
    if not (secret := _key(scrape, "AWS_SECRET_ACCESS_KEY")):
        raise UnusableKeysError("AWS_ACCESS_KEY_ID is set without AWS_SECRET_ACCESS_KEY")
    return key, secret, _key(scrape, "AWS_SESSION_TOKEN")


def _from_profile(scrape: Scrape, *, bound_for_aws: bool) -> tuple[str, str, str]:
    from botocore.exceptions import BotoCoreError
    from botocore.session import Session

    try:
        session = Session(profile=_key(scrape, "AWS_PROFILE"))
        if bound_for_aws and session.get_scoped_config().keys() & {"endpoint_url", "services"}:
            raise UnusableKeysError(
                "the profile in AWS_PROFILE has an endpoint of its own, so its keys may not be AWS's"
            )
        chain = session.get_component("credential_provider")
        chain.providers = [source for source in chain.providers if source.METHOD in PROFILE_SOURCES]
        found = session.get_credentials()
        keys = found.get_frozen_credentials() if found else None
    except BotoCoreError as error:
        # Its text may quote the output of a credential_process.
        raise UnusableKeysError(f"the profile in AWS_PROFILE cannot be read ({type(error).__name__})") from None
    if not (keys and keys.access_key and keys.secret_key):
        raise UnusableKeysError("the profile in AWS_PROFILE has neither keys nor a credential_process")
    return (
        scrape.secret(keys.access_key),
        scrape.secret(keys.secret_key),
        scrape.secret(keys.token) if keys.token else "",
    )
