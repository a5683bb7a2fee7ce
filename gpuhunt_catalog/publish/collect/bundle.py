"""This module writes a zip file from which a failure can be understood and replayed elsewhere.

The file holds no key.
"""

import io
import json
import os
import platform
import zipfile
from collections.abc import Mapping
from dataclasses import asdict
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

from ...model.errors import CatalogError
from ...model.redaction import redact, secrets_in
from ...model.release import VERSION
from ...scrape.recording import IN_BUNDLE, Recording
from ...settings import Settings, expanded

# These limit one provider's replies before compression. The replies on which the poll failed get as much room again.
KEPT_BYTES = 8 << 20
BUNDLED_BYTES = 64 << 20

_PACKAGES = ("boto3", "botocore", "click", "httpx", "numpy", "pandas", "pyarrow", "pydantic")


def write_bundle(path: Path, settings: Settings, recordings: Mapping[str, Recording], findings: Any) -> None:
    """Write the settings, the findings and the recorded replies to a zip file."""

    def as_json(document: Any) -> str:
        return redact(json.dumps(document, indent=1, default=str), secrets_in(os.environ))

    installed = {package.name.lower(): package.version for package in distributions()}
    versions = {"gpuhunt-catalog": VERSION, "python": platform.python_version(), "system": platform.system()}
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as bundle:
        bundle.writestr("versions.json", as_json(versions | {name: installed.get(name) for name in _PACKAGES}))
        bundle.writestr("settings.json", as_json(asdict(settings.without_addresses())))
        bundle.writestr("findings.json", as_json(findings))
        for provider, recording in recordings.items():
            bundle.writestr(f"{IN_BUNDLE}{provider}.json", recording.model_dump_json(indent=1))
    try:
        expanded(path).parent.mkdir(parents=True, exist_ok=True)
        expanded(path).touch(0o600)
        expanded(path).write_bytes(data.getvalue())
    except OSError as error:
        raise CatalogError(f"Cannot write {path}: {error.strerror}.") from None


def kept_failure(settings: Settings, provider: str) -> Path:
    """Return the path of a scheduled poll's last failure.

    The file stays on this machine, because a store may be public.
    """
    return settings.cache_path().absolute() / "failures" / f"{provider}.zip"
