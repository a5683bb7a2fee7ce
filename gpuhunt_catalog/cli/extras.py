"""Commands that need packages which not every user has."""

from importlib.util import find_spec

from ..model.errors import CatalogError


def require(extra: str, *modules: str) -> None:
    if not all(map(find_spec, modules)):
        raise CatalogError(f"This command needs the extra \"{extra}\": pip install 'gpuhunt-catalog[{extra}]'")
