"""This module describes what a job does on its machine, which is its command, its variables and its ports."""

import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ...model.errors import UsageError
from .yaml_file import items, text

_MOST_PORTS = 100  # A range may have at most this many ports.


@dataclass(frozen=True)
class Port:
    """This is a port that the job opens."""

    inside: int
    outside: int
    udp: bool = False


@dataclass(frozen=True, kw_only=True)
class Work:
    """This holds a job's command, variables and ports."""

    entrypoint: tuple[str, ...] = ()  # If this is empty, the image's own entrypoint runs.
    arguments: tuple[str, ...] = ()
    # A value of None means that the variable is passed by its name alone.
    env: Mapping[str, str | None] = field(default_factory=dict)
    ports: tuple[Port, ...] = ()

    @property
    def words(self) -> list[str]:
        """Return the entrypoint and the arguments as one list."""
        return [*self.entrypoint, *self.arguments]

    @property
    def script(self) -> str | None:
        """Return the command as a script for a shell."""
        if self.entrypoint[1:] == ("-c",) and self.entrypoint[0].endswith("sh") and len(self.arguments) == 1:
            return self.arguments[0]
        return shlex.join(self.words) or None

    @property
    def by_name(self) -> list[str]:
        """Return the variables that have a name and no value."""
        return [name for name, value in self.env.items() if value is None]


def with_options(work: Work, env: Any, port: Any, command: str | Sequence[str] | None) -> Work:
    """Return the work with more variables and ports, and with another command.

    A command that begins with an option is handed to the image's own entrypoint.
    """
    ports = read_ports(list(port) if isinstance(port, list | tuple) else port)
    work = replace(
        work,
        env={**work.env, **read_env(list(env) if isinstance(env, tuple) else env)},
        ports=tuple(dict.fromkeys([*work.ports, *ports])),
    )
    if not command:
        return work
    if isinstance(command, str) or (len(command) == 1 and re.search(r"\s", command[0])):  # It is a line for a shell.
        line = command if isinstance(command, str) else command[0]
        return replace(work, entrypoint=("/bin/sh", "-c"), arguments=(line,))
    if command[0].startswith("-"):
        return replace(work, entrypoint=(), arguments=tuple(command))
    return replace(work, entrypoint=(command[0],), arguments=tuple(command[1:]))


def read_env(value: Any) -> dict[str, str | None]:
    """Read variables from a mapping, or from a list of `NAME=value` and `NAME`."""
    env: dict[str, str | None] = {}
    if isinstance(value, dict):
        for name, given in value.items():
            text(given)  # It must be one value, and keeps its spaces.
            env[str(name)] = None if given is None else str(given)
    else:
        for entry in filter(text, items(value)):
            name, equals, given = str(entry).partition("=")
            env[name.strip()] = given if equals else None
    for name in env:
        if not re.fullmatch(r"[A-Za-z_][\w.-]*", name, re.ASCII):
            raise UsageError(f'"{name}" cannot name a variable. Write NAME=value, or NAME alone.')
    return env


def port_number(value: Any) -> int:
    """Return a port's number, and refuse any other value."""
    word = text(value) or ""
    if not re.fullmatch("[0-9]{1,5}", word) or not 0 < int(word) < 65536:
        raise UsageError(f'"{word}" is not a port. Write a number from 1 to 65535.')
    return int(word)


def read_ports(value: Any) -> list[Port]:
    """Read ports such as `8000`, dstack's `80:8000` and `*:8000`, or SkyPilot's `8000-8010` and `80,443`."""
    if isinstance(value, dict):
        number = port_number(value.get("container_port"))
        return [Port(number, port_number(value.get("local_port") or number))]
    if isinstance(value, list):
        return [port for entry in value for port in read_ports(entry if isinstance(entry, dict) else text(entry))]
    ports = []
    for word in filter(None, (text(value) or "").split(",")):
        outside, _, inside = word.rpartition(":")
        first, _, last = inside.partition("-")
        numbers = range(port_number(first), port_number(last or first) + 1)
        if not 0 < len(numbers) <= _MOST_PORTS:
            raise UsageError(f'"{word}" must span 1 to {_MOST_PORTS} ports.')
        ports += [Port(number, number if outside in ("", "*") else port_number(outside)) for number in numbers]
    return ports
