"""`scopa export`: a trained policy for other runtimes."""

import json
from pathlib import Path
from typing import Annotated

import typer

from scopa_cli import options
from scopa_cli.terminal import announce_compiling, printable


def export(
    run: Annotated[str, typer.Argument(help="A run's folder, runs/a:checkpoint=best, or ppo.")],
    onnx: Annotated[Path, typer.Option(metavar="FILE", help="The file to write.")],
    variant: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="With ppo, the preset whose network to export."),
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """Write a run's policy as an ONNX file, checked in onnxruntime."""
    import scopa_train

    announce_compiling()
    file = scopa_train.export_onnx(run, onnx, variant)
    print(json.dumps({"file": str(file)}) if as_json else printable(f"Wrote {file}"))
