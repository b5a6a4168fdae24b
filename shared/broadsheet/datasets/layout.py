"""Tells a data folder's format and splits from its layout."""

import re
from pathlib import Path

from broadsheet.datasets import ebnerd, mind
from broadsheet.datasets.log import ClickLog
from broadsheet.errors import BroadsheetError

_FORMATS = {mind.MARKER: mind.read, ebnerd.MARKER: ebnerd.read}
_PERIODS = ("train", "dev|val", "test")  # in time order, as they end folder names such as MINDsmall_dev


def read_training(data: Path) -> ClickLog:
    """The training split alone. Later splits are not opened."""
    marker, folders = _find_splits(data)
    if len(folders) > 1 and _period(folders[0]) != 0:
        raise BroadsheetError(f"{data} has no training split; name the split's own folder to train on it")
    log = _FORMATS[marker](folders[:1])
    if not log.splits[0].labelled:
        raise BroadsheetError(f"{folders[0] / marker} has no click labels to train on")
    return log


def read_through(data: Path, split: str | None = None) -> ClickLog:
    """The split whose folder is named `split` (by default the validation split) and those before it."""
    marker, folders = _find_splits(data)
    names = [folder.name for folder in folders]
    if split is None:
        split = next((folder.name for folder in folders if _period(folder) == 1), names[-1])
    if split not in names:
        raise BroadsheetError(f"{data} has no split named {split}; it has {', '.join(names)}")
    return _FORMATS[marker](folders[: names.index(split) + 1])


def _find_splits(data: Path) -> tuple[str, list[Path]]:
    if not data.is_dir():
        raise BroadsheetError(f"{data} is not a folder")
    for marker in _FORMATS:
        if (data / marker).is_file():
            return marker, [data.absolute()]
        if folders := [path.parent for path in sorted(data.glob(f"*/{marker}"))]:
            periods = [_period(folder) for folder in folders]
            if len(folders) > 1 and (-1 in periods or len(set(periods)) < len(periods)):
                names = ", ".join(folder.name for folder in folders)
                raise BroadsheetError(
                    f"{data}: expected one folder each for train, dev and test, found {names}"
                )
            return marker, sorted(folders, key=_period)
    raise BroadsheetError(
        f"{data} holds no click log: expected train/{mind.MARKER} (MIND) or train/{ebnerd.MARKER} (EB-NeRD)"
    )


def _period(folder: Path) -> int:
    return next((i for i, word in enumerate(_PERIODS) if re.search(word, folder.name.lower())), -1)
