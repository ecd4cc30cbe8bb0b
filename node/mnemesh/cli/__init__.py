"""The `mnemesh` command. It only parses and prints: the work is done by the operations."""

import gc
import io
import logging
import os
import sys

import click

from mnemesh import __version__
from mnemesh.cli.commands import Commands
from mnemesh.cli.terminal import one_line
from mnemesh_storage.errors import MnemeshError

_OBJECTS_BETWEEN_COLLECTIONS = 20_000


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="mnemesh")
def mnemesh() -> None:
    """Encrypted, peer-to-peer memory for AI agents."""


def main() -> None:
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # A daemon or a hook may start us with it closed.
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115, PTH123
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("mnemesh: %(message)s"))
    logging.getLogger("mnemesh").addHandler(handler)
    logging.getLogger("mnemesh").propagate = False
    # Our matrices are small, and BLAS threads cost more to start than they would save.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Most of a short command's time is importing, which the collector slows, and then so is its exit.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    code = _run()
    gc.freeze()
    sys.exit(code)


def _run() -> int:
    try:
        code = mnemesh.main(prog_name="mnemesh", standalone_mode=False)
        sys.stdout.flush()
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return error.exit_code
    except click.ClickException as error:
        return _fail(error.format_message(), error.exit_code)
    except (click.Abort, KeyboardInterrupt):
        return _fail("stopped", 130)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (MnemeshError, OSError) as error:
        return _fail(str(error), 1)
    return code if isinstance(code, int) else 0


def _fail(cause: str, code: int) -> int:
    click.echo(f"mnemesh: {one_line(cause)}", err=True)
    return code
