"""This module finds a model's config: in a file, in the table of well-known models, or on the Hugging Face Hub."""

import hashlib
import json
import os
import re
import time
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from ..model.errors import CatalogError, NotFoundError, StoreError, UsageError
from ..settings import expanded, load_settings, read_typed
from ..sizing.known import known_config
from ..store.blobs.directory import DirectoryBlobs
from ..threads import within
from .values import PublicModelId

Config = dict[str, Any]

_ID = re.compile(r"[A-Za-z0-9][\w.-]{0,95}/[A-Za-z0-9][\w.-]{0,95}", re.ASCII)
_QUANTIZATION_FILE = "hf_quant_config.json"
_CACHED_SECONDS, _PATIENCE_SECONDS, _MOST_BYTES, _MOST_REDIRECTS = 86_400, 15, 4 << 20, 4


def hub_id(model: str | os.PathLike[str]) -> str | None:
    """Return the model's id on the Hub, or None if the text names a file or a folder."""
    if isinstance(model, PublicModelId):
        if not _ID.fullmatch(model):
            raise UsageError('"model" must be an id on the Hugging Face Hub, such as Qwen/Qwen3-32B.')
        return model
    text = str(model).strip().removeprefix("https://huggingface.co/").rstrip("/")
    return text if _ID.fullmatch(text) and not text.endswith(".json") and not Path(text).exists() else None


def read_config(model: str | os.PathLike[str]) -> Config:
    """Return a model's config, with any quantization that a file beside it states."""
    if id := hub_id(model):
        return known_config(id) or _from_hub(id, public=isinstance(model, PublicModelId))
    path = expanded(str(model))
    if not os.path.exists(path):  # noqa: PTH110 (Unlike Path.exists, it does not raise for a name that is too long.)
        raise UsageError(f'--model must be an id such as Qwen/Qwen3-32B, a config.json or a folder, not "{model}".')
    path = path / "config.json" if path.is_dir() else path
    beside = [path.with_name(f"{path.stem}.{_QUANTIZATION_FILE}"), path.with_name(_QUANTIZATION_FILE)]
    quantization = next((read_typed(file) for file in beside if file.is_file()), None)
    return _joined(str(path), read_typed(path), quantization)


def _joined(where: str, text: str | bytes, quantization: str | bytes | None) -> Config:
    try:
        config: Config = {**json.loads(text)}
        if quantization:
            config["quantization_config"] = json.loads(quantization)["quantization"]
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        raise UsageError(f"{where} is not a model's config in JSON: {error}") from None
    return config


def _from_hub(id: str, *, public: bool) -> Config:
    """Return a model's config from the cache, or else from the Hub.

    With `public`, a server's caller is asking. No token is then sent, and no config that a token fetched is used.
    """
    endpoint = (os.environ.get("HF_ENDPOINT") or "https://huggingface.co").rstrip("/")
    cache = DirectoryBlobs(load_settings().cache_path() / "models")
    key = hashlib.sha256(f"{endpoint} {id} {public}".encode()).hexdigest()[:32] + ".json"
    fetched_at, config = 0, None
    with suppress(StoreError, ValueError, TypeError):
        fetched_at, config = json.loads(blob.data) if (blob := cache.read(key)) else (0, None)
    offline = os.environ.get("HF_HUB_OFFLINE", "").lower() in ("1", "on", "yes", "true")
    if config and (offline or 0 <= time.time() - fetched_at < _CACHED_SECONDS):
        return dict(config)
    if offline:
        raise NotFoundError(f"{id} is not cached, and HF_HUB_OFFLINE is set. Unset it, {_or_else(public)}.")
    late = StoreError(f"The Hugging Face Hub did not answer for {id} in time. Try again, {_or_else(public)}.")
    try:
        fresh = within(_PATIENCE_SECONDS, lambda: _fetch(endpoint, id, "" if public else _token(), public), late)
    except StoreError:
        if config:
            return dict(config)
        raise
    with suppress(StoreError):
        cache.write(key, json.dumps([time.time(), fresh]).encode())
    return fresh


def _token() -> str:
    """Return HF_TOKEN, or else the token that `hf auth login` saved."""
    with suppress(CatalogError):
        saved = expanded(os.environ.get("HF_HOME") or "~/.cache/huggingface") / "token"
        return (os.environ.get("HF_TOKEN") or read_typed(saved)).strip()
    return ""


def _fetch(endpoint: str, id: str, token: str, public: bool) -> Config:
    import httpx

    def get(client: httpx.Client, name: str) -> bytes | None:
        request = client.build_request("GET", f"{endpoint}/{id}/resolve/main/{name}")
        for _ in range(_MOST_REDIRECTS):
            with closing(client.send(request, stream=True)) as reply:
                if (following := reply.next_request) and following.url.netloc == request.url.netloc:
                    request = following
                    continue
                if reply.status_code == 404 and name == _QUANTIZATION_FILE:
                    return None
                if reply.status_code != 200:
                    raise _refusal(id, reply.status_code, reply.headers.get("x-error-code"), public)
                data = bytearray()
                for chunk in reply.iter_bytes():
                    if len(data := data + chunk) > _MOST_BYTES:
                        raise UsageError(f"The {name} of {id} is larger than the limit of {_MOST_BYTES >> 20} MB.")
                return bytes(data)
        raise _refusal(id, reply.status_code, None, public)

    if not (token.isascii() and token.isprintable()):
        raise UsageError("HF_TOKEN holds characters that no token has. Set it again.")
    try:
        with httpx.Client(headers={"Authorization": f"Bearer {token}"} if token else {}, timeout=10) as client:
            config = _joined(id, text := get(client, "config.json") or b"", None)
            said = config.get("quantization_config")
            if not said or "modelopt" in str(said):
                config = _joined(id, text, get(client, _QUANTIZATION_FILE))
            return config
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        way_out = f"Try again, {_or_else(public)}."
        raise StoreError(f"Cannot reach the Hugging Face Hub for {id} ({error}). {way_out}") from None


def _refusal(id: str, status: int, code: str | None, public: bool) -> CatalogError:
    if code == "GatedRepo" and public:
        return NotFoundError(f"{id} is gated, and this server uses no token. Name an open model of the same shape.")
    if code == "GatedRepo":
        return NotFoundError(f"{id} is gated. Accept its licence on the Hub and set HF_TOKEN, {_or_else(public)}.")
    if code == "EntryNotFound":
        return NotFoundError(f"{id} has no config.json, as with GGUF files and adapters. Name the original model.")
    if status in (401, 403, 404):
        return NotFoundError(f"The Hub has no open model {id}. Check its name" + ("." if public else ", or HF_TOKEN."))
    return StoreError(f"The Hugging Face Hub answered {status} for {id}. Try again, {_or_else(public)}.")


def _or_else(public: bool) -> str:
    """Return the way to do without the Hub. A server's caller cannot name a file."""
    return "or name a well-known model of the same shape" if public else "or give the path of its config.json"
