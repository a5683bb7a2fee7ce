"""This module reads YAML with its values as text, which is how their authors meant them."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

import yaml

from ...model.errors import UsageError, did_you_mean
from ...settings import read_typed

TAKES = "-f takes a dstack run configuration, a SkyPilot task or an Akash SDL."
_KEPT_TAGS = ("tag:yaml.org,2002:null", "tag:yaml.org,2002:merge")


class _Loader(yaml.SafeLoader):
    """This keeps every scalar but null as text. YAML would read Norway's `NO` as false, and `8:08` as 488."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {  # type: ignore[misc]
        first: [(tag, pattern) for tag, pattern in resolvers if tag in _KEPT_TAGS]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.tag not in _KEPT_TAGS:
                if key.value in seen:
                    raise yaml.MarkedYAMLError(problem=f"{key.value} is given twice", problem_mark=key.start_mark)
                seen.add(key.value)
        return node


def read_jobs(path: Path) -> list[tuple[dict[Any, Any], dict[Any, Any]]]:
    """Return each job in a YAML file as a pair: the job with its scalars as text, and the job with YAML's own types."""
    source = read_typed(path)
    try:
        documents = [loaded for loaded in yaml.load_all(source, _Loader) if loaded is not None]
        typed = [loaded for loaded in yaml.safe_load_all(source) if loaded is not None]
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise UsageError(f"{path}{line}: {' '.join(filter(None, [error.context, error.problem]))}.") from None
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        raise UsageError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
    if not documents or not all(isinstance(document, dict) for document in documents):
        raise UsageError(f"{path} is not a run configuration: it should hold keys such as resources and regions.")
    if "apiVersion" in documents[0] and "kind" in documents[0]:
        raise UsageError(f"{path} is a Kubernetes manifest. {TAKES}")
    has_header = len(documents) > 1 and documents[0].keys() <= {"name", "execution"}
    return list(zip(documents, typed, strict=True))[has_header:]


def text(value: Any) -> str | None:
    """Return a value as stripped text, or None if the value is empty."""
    if isinstance(value, dict | list):
        raise UsageError(f"one value is expected, not a {'list' if isinstance(value, list) else 'mapping'}.")
    return None if value is None else str(value).strip() or None


def items(value: Any) -> list[Any]:
    """Return a value as a list. A single value becomes a list of one."""
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


def texts(value: Any) -> list[str]:
    """Return a value as a list of texts that are not empty."""
    return list(filter(None, map(text, items(value))))


def is_true(value: Any) -> bool:
    """Return whether a value is one of YAML's words for true."""
    word = (text(value) or "false").lower()
    if word not in ("true", "yes", "on", "false", "no", "off"):
        raise UsageError(f'"{value}" is neither true nor false.')
    return word in ("true", "yes", "on")


def mapping(value: Any, keys: Sequence[str] = ()) -> Mapping[str, Any]:
    """Return a value as a mapping. If `keys` is given, any other key is an error."""
    if not isinstance(value, dict | None):
        raise UsageError("keys are expected here" + (f": {', '.join(keys)}." if keys else "."))
    for key in value or ():
        if keys and key not in keys:
            hint = did_you_mean(str(key), keys) or f" It takes {', '.join(keys)}."
            raise UsageError(f'unknown key "{key}".{hint}')
    return value or {}
