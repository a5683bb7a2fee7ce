"""This module keeps blobs in an S3 bucket, at any endpoint that boto3's settings name."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from datetime import datetime
from email.utils import parsedate_to_datetime
from functools import cache
from operator import methodcaller
from typing import TYPE_CHECKING, Any, TypeVar, cast

import botocore.session
from botocore import UNSIGNED
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from botocore.loaders import Loader, create_loader

from ...model.errors import StoreError, UsageError
from ...model.redaction import secrets_in, without_secrets
from ...settings import S3
from ...threads import PerProcess
from .base import Blob, ConflictError, check_size, http_attributes
from .conditions import OPT_OUT, EtagForm, in_form, probe
from .deadline import in_time
from .swaps import NameBusyError, until_no_conflict

if TYPE_CHECKING:
    from mypy_boto3_s3 import S3Client
    from mypy_boto3_s3.type_defs import ListObjectsV2OutputTypeDef

T = TypeVar("T")

_ADVICE = {
    "NoSuchBucket": "the bucket does not exist",
    "AccessDenied": "access is denied; check the credentials and the bucket's policy",
    "InvalidAccessKeyId": "the access key is not known there",
    "SignatureDoesNotMatch": "the secret key is wrong",
    "RequestTimeTooSkewed": "this machine's clock is too far from the store's; set it right",
}


class S3Blobs:
    """This implements `Blobs` on S3."""

    remote = True

    def __init__(self, url: str, settings: S3, timeout: float) -> None:
        self._bucket, _, prefix = url[len("s3://") :].partition("/")
        if not self._bucket or "@" in self._bucket:
            raise UsageError("Write a bucket as s3://bucket/prefix, with its keys in AWS's usual variables.")
        self._prefix = f"{prefix.strip('/')}/" if prefix.strip("/") else ""
        self.url = f"s3://{self._bucket}/{self._prefix}".rstrip("/")
        self._unconditional = settings.unconditional_writes
        self._etag_form: EtagForm | None = None
        self._swapping = threading.Lock()
        self._date = ""
        with self._failing("open", ""):
            self._clients = PerProcess(lambda: _connect(settings, timeout, with_role=False))
        self._connect_with_role = None if settings.unsigned else lambda: _connect(settings, timeout, with_role=True)
        self._connecting = threading.Lock()

    def _call(self, request: Callable[["S3Client"], T]) -> T:
        """Make a request. If it is denied for want of credentials, make it again with the role of the EC2 instance.

        Off EC2 the search for a role takes seconds, which the reader of a public bucket should not have to wait.
        """
        client = self._clients.get()
        try:
            return request(client)
        except ClientError as error:
            if _status(error) != 403 or getattr(client.meta.config, "signature_version", None) is not UNSIGNED:
                raise
            with self._connecting:
                if self._connect_with_role:
                    self._clients, self._connect_with_role = PerProcess(self._connect_with_role), None
            if self._clients.get() is client:
                raise
        return request(self._clients.get())

    def _pages(self, prefix: str, **options: Any) -> Sequence["ListObjectsV2OutputTypeDef"]:
        options |= {"Bucket": self._bucket, "Prefix": f"{self._prefix}{prefix}/"}
        with self._failing("list", prefix):
            return self._call(lambda client: [*client.get_paginator("list_objects_v2").paginate(**options)])

    def read(self, key: str, cached: Blob | None = None) -> Blob | None:
        return in_time(self.url, key, lambda: self._read(key, cached))

    def _read(self, key: str, cached: Blob | None) -> Blob | None:
        condition: dict[str, Any] = {"IfNoneMatch": cached.etag} if cached and cached.etag else {}
        with self._failing("read", key):
            try:
                reply = self._call(
                    lambda client: client.get_object(Bucket=self._bucket, Key=self._prefix + key, **condition)
                )
            except ClientError as error:
                self._date = error.response.get("ResponseMetadata", {}).get("HTTPHeaders", {}).get("date", "")
                if _status(error) == 304:
                    return cached
                if _code(error) == "NoSuchKey":
                    return None
                raise
            self._date = reply["ResponseMetadata"]["HTTPHeaders"].get("date", "")
            with closing(reply["Body"]) as body:
                data = bytearray()
                for chunk in body.iter_chunks(1 << 20):
                    data += chunk
                    check_size(self.url, key, len(data))
            return Blob(bytes(data), reply["ETag"])

    def write(self, key: str, data: bytes) -> None:
        with self._failing("write", key):
            self._put(key, data)

    def swap(self, key: str, data: bytes, etag: str | None) -> None:
        if self._unconditional:
            # The best that can be done without conditions: the threads of this one publisher take turns.
            with self._swapping:
                current = self.read(key)
                if swapped := (current and current.etag) == etag:
                    self.write(key, data)
        else:
            form = self._probed()
            swapped = self._put_if(key, data, etag and in_form(etag, form))
        if not swapped:
            raise ConflictError(f"{key} was replaced by another writer.")

    def check_writes(self) -> str:
        if not self._unconditional:
            return "with conditions" + (", given ETags without quotes" if self._probed() == "bare" else "")
        self.write(key := f"v2/.conditions-{os.urandom(6).hex()}", b"probe")
        self.delete([key])
        return "without conditions, which is safe for one publisher only"

    def clock(self) -> datetime | None:
        """Return the server's time as of the last read."""
        with suppress(ValueError):
            return parsedate_to_datetime(self._date.partition("GMT")[0] + "GMT")
        return None

    def folders(self, prefix: str) -> Sequence[str]:
        pages = in_time(self.url, "its list of folders", lambda: self._pages(prefix, Delimiter="/"))
        return [folder["Prefix"].split("/")[-2] for page in pages for folder in page.get("CommonPrefixes", [])]

    def list(self, prefix: str) -> dict[str, datetime]:
        items = (item for page in self._pages(prefix) for item in page.get("Contents", []))
        return {item["Key"].removeprefix(self._prefix): item["LastModified"] for item in items}

    def delete(self, keys: Iterable[str]) -> None:
        # Objects are deleted one by one, because a batch needs a checksum on which servers disagree.
        for key in keys:
            with self._failing("delete", key):
                self._call(methodcaller("delete_object", Bucket=self._bucket, Key=self._prefix + key))

    def _probed(self) -> EtagForm:
        with self._swapping:
            self._etag_form = self._etag_form or probe(self, self._put_if)
            return self._etag_form

    def _put_if(self, key: str, data: bytes, etag: str | None) -> bool:
        with self._failing("write", key):
            try:
                self._put(key, data, **({"IfMatch": etag} if etag else {"IfNoneMatch": "*"}))
            except ClientError as error:
                if _status(error) in (409, 412) or _code(error) == "NoSuchKey":
                    return False
                if _status(error) == 501 or _code(error) == "NotImplemented":  # Backblaze B2.
                    raise StoreError(f"{self.url} has no conditional writes. {OPT_OUT}") from None
                raise
        return True

    def _put(self, key: str, data: bytes, **condition: Any) -> None:
        headers: dict[str, Any] = {name.replace("-", ""): value for name, value in http_attributes(key).items()}
        request = {"Bucket": self._bucket, "Key": self._prefix + key, "Body": data, **headers, **condition}

        def attempt() -> None:
            try:
                self._call(lambda client: client.put_object(**request))
            except ClientError as error:
                if _status(error) == 429:
                    raise NameBusyError(key) from None
                raise

        until_no_conflict(f"{self.url}/{key}", attempt)

    @contextmanager
    def _failing(self, verb: str, key: str) -> Iterator[None]:
        try:
            yield
        except (BotoCoreError, ClientError, ValueError) as error:
            cause = _ADVICE.get(_code(error), str(error)) if isinstance(error, ClientError) else str(error)
            cause = " ".join(without_secrets(cause, secrets_in(os.environ)).split())
            raise StoreError(f"Cannot {verb} {self.url}/{key}: {cause}") from None


@cache
def _service_models() -> Loader:
    """Return a shared loader, because reading S3's description is most of the time that it takes to make a client."""
    return create_loader()


def _connect(settings: S3, timeout: float, *, with_role: bool) -> "S3Client":
    session = botocore.session.get_session()
    session.register_component("data_loader", _service_models())
    if not with_role:
        session.get_component("credential_provider").remove("iam-role")
    config = Config(
        connect_timeout=min(timeout, 5),
        read_timeout=timeout,
        retries={"mode": "standard", "total_max_attempts": 3},
        max_pool_connections=32,
        # Several S3 look-alikes refuse boto3's default checksums, and the manifest has its own.
        request_checksum_calculation="when_required",
        response_checksum_validation="when_required",
    )
    if settings.unsigned or session.get_credentials() is None:
        config = config.merge(Config(signature_version=UNSIGNED))
    return cast("S3Client", session.create_client("s3", config=config))


def _status(error: ClientError) -> int:
    return error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)


def _code(error: ClientError) -> str:
    return error.response.get("Error", {}).get("Code", "")
