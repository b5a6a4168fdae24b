"""LSTUR's vectors of single readers. They are personal, so they lie beside the bundle and not in it."""

from collections.abc import Sequence
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from broadsheet.arrays import Floats
from broadsheet.bundle.manifest import Bundle
from broadsheet.errors import BroadsheetError, check_format

FORMAT_VERSION = 1


def readers_file(bundle_folder: Path) -> Path:
    folder = bundle_folder.resolve()
    return folder.with_name(f"{folder.name}.readers.npz")


def write_long_term(path: Path, bundle_id: str, names: Sequence[str], vectors: Floats) -> None:
    """`names` are hashes of the readers' ids."""
    path.touch(mode=0o600)
    fields = {"format_version": np.array(FORMAT_VERSION), "bundle_id": np.array(bundle_id)}
    np.savez(
        path,
        allow_pickle=False,
        names=np.array(names, np.bytes_),
        vectors=vectors.astype(np.float16),
        **fields,
    )


def read_long_term(bundle: Bundle) -> dict[str, bytes]:
    """By reader name. Empty without the file: every reader is then known by their clicks alone."""
    if bundle.manifest.model != "lstur" or not (path := readers_file(bundle.folder)).is_file():
        return {}
    try:
        with np.load(path) as stored:
            check_format(str(path), int(stored["format_version"]), FORMAT_VERSION)
            if stored["bundle_id"] != bundle.manifest.id:
                raise BroadsheetError(f"{path} was written with another bundle than {bundle.folder}")
            pairs = zip(stored["names"].tolist(), stored["vectors"], strict=True)
            return {name.decode(): vector.tobytes() for name, vector in pairs}
    except (ValueError, KeyError, EOFError, BadZipFile) as error:
        raise BroadsheetError(f"{path} is damaged; restore it, or delete it to do without") from error
