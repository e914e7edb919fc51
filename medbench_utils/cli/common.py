"""What the commands share: exit statuses, flags and printing."""

import argparse
import json
import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeAlias

from medbench_utils.errors import InputError

BAD_INPUT, INCOMPLETE, INTERRUPTED = 2, 3, 130
Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"
Handler = Callable[[argparse.Namespace], int | None]


def add_command(commands: Commands, name: str, handler: Handler) -> argparse.ArgumentParser:
    """The handler's docstring is the command's help."""
    parser = commands.add_parser(
        name, help=handler.__doc__, description=handler.__doc__, allow_abbrev=False
    )
    parser.set_defaults(handler=handler)
    return parser


def add_json_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object a line")


def add_options_flag(parser: argparse.ArgumentParser, flag: str, help_: str) -> None:
    parser.add_argument(
        flag, type=_name_and_value, action="append", default=[], metavar="NAME=VALUE", help=help_
    )


def add_model_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--base-url", action="append", metavar="URL", help="a server; several share the load"
    )
    parser.add_argument("--concurrency", type=int, default=8, metavar="N", help="default: 8")
    add_options_flag(parser, "--model-option", "an option of the back end; may be repeated")


def base_url(arguments: argparse.Namespace) -> str | list[str] | None:
    urls: list[str] | None = arguments.base_url
    return urls[0] if urls and len(urls) == 1 else urls


def _name_and_value(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"write NAME=VALUE, not {text!r}")
    return name.strip().replace("-", "_"), parse_value(value)


def parse_value(text: str) -> Any:
    """JSON where it is JSON, and text otherwise."""
    try:
        return json.loads({"True": "true", "False": "false", "None": "null"}.get(text, text))
    except ValueError:
        return text


def read_ids(path: Path) -> list[str]:
    try:
        content = path.read_bytes()
        # PowerShell's `>` writes UTF-16.
        text = content.decode(
            "utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
        )
    except (OSError, UnicodeError) as error:
        raise InputError(f"{path} cannot be read ({error}). Give a text file of ids.") from error
    ids = [line.strip(' \t",;\u00a0') for line in text.splitlines() if not line.startswith("#")]
    ids = list(filter(None, ids))
    return ids[1:] if ids and ids[0].lower() in ("id", "question_id") else ids


def print_json(row: Mapping[str, Any]) -> None:
    """NaN is not JSON, so an unknown number is null."""
    known = {k: None if isinstance(v, float) and math.isnan(v) else v for k, v in row.items()}
    print(json.dumps(known), flush=True)
