"""This module chooses the kind of store from a URL."""

import os

from ...model.errors import UsageError
from ...model.release import require
from ...settings import S3
from .base import TIMEOUT, Blobs


def open_blobs(place: str | os.PathLike[str], s3: S3, timeout: float = TIMEOUT, api_root: str = "") -> Blobs:
    """Return the blobs at a path or a URL. Each kind is imported only when used, since boto3 would slow a query."""
    url = os.fspath(place)
    scheme = url.partition("://")[0].lower() if "://" in url else ""
    if scheme == "s3":
        from .s3 import S3Blobs

        return S3Blobs(url, s3, timeout)
    if scheme in ("gs", "az"):
        require("stores", f"A {scheme}:// store", "obstore", error=UsageError)
        from .google_azure import CloudBlobs

        return CloudBlobs(url, unsigned=s3.unsigned, timeout=timeout)
    if scheme == "github":
        from .github import GitHubBlobs

        return GitHubBlobs(url, timeout, api_root)
    if scheme in ("http", "https"):
        from .web import WebBlobs

        return WebBlobs(url, timeout)
    if scheme not in ("", "file"):
        raise UsageError(
            f'A store cannot be at "{scheme}://". Use a directory, s3://, gs://, az://, github:// or https://.'
        )
    from .directory import DirectoryBlobs

    return DirectoryBlobs(url.removeprefix("file://"))
