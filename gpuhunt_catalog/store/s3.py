"""Blobs in an S3 bucket, at any endpoint that boto3's settings name."""

import mimetypes
import os
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any

import boto3
import botocore.session
from botocore import UNSIGNED
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from ..model.errors import StoreError, UsageError
from ..model.redaction import secrets_in, without_secrets
from ..settings import S3
from .blobs import Blob, ConflictError

PROBE = "v2/.conditions"
_ADVICE = {
    "NoSuchBucket": "the bucket does not exist",
    "AccessDenied": "access is denied; check the credentials and the bucket's policy",
    "InvalidAccessKeyId": "the access key is not known there",
    "SignatureDoesNotMatch": "the secret key is wrong",
}


class S3Blobs:
    remote = True

    def __init__(self, url: str, settings: S3, timeout: float) -> None:
        self._bucket, _, prefix = url[len("s3://") :].partition("/")
        if not self._bucket or "@" in self._bucket:
            raise UsageError("Write a bucket as s3://bucket/prefix, with its keys in AWS's usual variables.")
        self._prefix = f"{prefix.strip('/')}/" if prefix.strip("/") else ""
        self.url = f"s3://{self._bucket}/{self._prefix}".rstrip("/")
        self._conditions_hold = settings.unconditional_writes
        self._probing = threading.Lock()
        with self._failing("open", ""):
            session = botocore.session.get_session()
            # Off EC2, asking for an instance's role only stalls. On it, set the variable to "false".
            if os.environ.get("AWS_EC2_METADATA_DISABLED", "").lower() != "false":
                session.get_component("credential_provider").remove("iam-role")
            anonymous = settings.unsigned or session.get_credentials() is None
            config = Config(
                connect_timeout=min(timeout, 5),
                read_timeout=timeout,
                retries={"mode": "standard", "total_max_attempts": 3},
                max_pool_connections=32,
                # Several S3 look-alikes refuse boto3's default checksums, and the manifest has its own.
                request_checksum_calculation="when_required",
                response_checksum_validation="when_required",
            )
            if anonymous:
                config = config.merge(Config(signature_version=UNSIGNED))
            self._client = boto3.Session(botocore_session=session).client("s3", config=config)

    def read(self, key: str, cached: Blob | None = None) -> Blob | None:
        condition: dict[str, Any] = {"IfNoneMatch": cached.etag} if cached else {}
        with self._failing("read", key):
            try:
                reply = self._client.get_object(Bucket=self._bucket, Key=self._prefix + key, **condition)
            except ClientError as error:
                if _status(error) == 304:
                    return cached
                if _code(error) == "NoSuchKey":
                    return None
                raise
            return Blob(reply["Body"].read(), reply["ETag"])

    def write(self, key: str, data: bytes) -> None:
        with self._failing("write", key):
            self._put(key, data)

    def swap(self, key: str, data: bytes, etag: str | None) -> None:
        with self._probing:
            if not self._conditions_hold:
                self._probe()
        if not self._put_if(key, data, etag):
            raise ConflictError(f"{key} was replaced by another writer.")

    def list(self, prefix: str) -> dict[str, datetime]:
        with self._failing("list", prefix):
            pages = self._client.get_paginator("list_objects_v2")
            return {
                item["Key"].removeprefix(self._prefix): item["LastModified"]
                for page in pages.paginate(Bucket=self._bucket, Prefix=f"{self._prefix}{prefix}/")
                for item in page.get("Contents", [])
            }

    def delete(self, keys: Iterable[str]) -> None:
        # One by one: a batch needs a checksum on which servers disagree.
        for key in keys:
            with self._failing("delete", key):
                self._client.delete_object(Bucket=self._bucket, Key=self._prefix + key)

    def _probe(self) -> None:
        """Two writes that must both be refused. Without that, racing publishers would lose versions."""
        if self.read(PROBE) is None:
            self._put_if(PROBE, b"probe", None)
        if self._put_if(PROBE, b"probe", None) or self._put_if(PROBE, b"probe", f'"{"0" * 32}"'):
            raise StoreError(
                f"{self.url} ignores conditional writes, so two publishers could overwrite each other. "
                "If only one ever runs, set unconditional_writes = true under [s3] in the configuration."
            )
        self._conditions_hold = True

    def _put_if(self, key: str, data: bytes, etag: str | None) -> bool:
        with self._failing("write", key):
            try:
                self._put(key, data, **({"IfMatch": etag} if etag else {"IfNoneMatch": "*"}))
            except ClientError as error:
                if _status(error) in (409, 412) or _code(error) == "NoSuchKey":
                    return False
                raise
        return True

    def _put(self, key: str, data: bytes, **condition: Any) -> None:
        self._client.put_object(
            Bucket=self._bucket,
            Key=self._prefix + key,
            Body=data,
            ContentType=mimetypes.guess_type(key)[0] or "application/octet-stream",
            # A cache in front of the bucket must not hold on to a head.
            CacheControl="max-age=31536000, immutable" if key.endswith(".parquet") else "no-cache",
            **condition,
        )

    @contextmanager
    def _failing(self, verb: str, key: str) -> Iterator[None]:
        try:
            yield
        except (BotoCoreError, ClientError, ValueError) as error:
            cause = _ADVICE.get(_code(error), str(error)) if isinstance(error, ClientError) else str(error)
            cause = " ".join(without_secrets(cause, secrets_in(os.environ)).split())
            raise StoreError(f"Cannot {verb} {self.url}/{key}: {cause}") from None


def _status(error: ClientError) -> int:
    return error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)


def _code(error: ClientError) -> str:
    return error.response.get("Error", {}).get("Code", "")
