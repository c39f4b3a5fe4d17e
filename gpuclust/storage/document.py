"""Reading and writing a model file: a heading that names the format, then the model's fields."""

import json
from os import PathLike
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

import gpuclust
from gpuclust.storage.schema import Model
from gpuclust.tables.files import atomic_file

FORMAT = "gpuclust-model"
VERSIONS = (1, 2)


def write_model(model: Model, path: str | PathLike[str]) -> None:
    """Write the model, whole or not at all. Every float keeps all its digits."""
    heading = {
        "format": FORMAT,
        "version": 2 if model.needs_version_2 else 1,
        "written_by": gpuclust.__version__,
        "kind": model.kind,
    }
    fields = model.model_dump(mode="json", exclude_defaults=True)
    text = json.dumps(heading | fields, indent=1, ensure_ascii=False)
    with atomic_file(Path(path)) as file:
        file.write(f"{text}\n".encode())


def read_model(path: str | PathLike[str]) -> Model:
    """Read and check a model.

    Raises `ValueError` if the file is not a model, is damaged, or is of a later format.
    """
    path = Path(path)
    fields = _fields_below_heading(path)
    try:
        return TypeAdapter(Model).validate_python(fields)
    except ValidationError as error:
        fault = error.errors()[0]
        keys = fault["loc"][1:]  # the first names the kind of model
        place = ".".join(map(str, keys)) or "the top level"
        raise ValueError(f"{path.name} is damaged at {place}: {fault['msg']}.") from error


def _fields_below_heading(path: Path) -> dict[str, object]:
    try:
        fields = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path.name} is not a model: it is not valid JSON ({error}).") from error
    if not isinstance(fields, dict) or fields.get("format") != FORMAT:
        raise ValueError(f"{path.name} is not a gpuclust model.")
    del fields["format"]
    version = fields.pop("version", None)
    writer = fields.pop("written_by", "unknown")
    if version not in VERSIONS:
        raise ValueError(
            f"{path.name} has format version {version!r}, from gpuclust {writer}, and this release "
            f"reads versions up to {VERSIONS[-1]}. Upgrade gpuclust."
        )
    return fields
