"""The model file. It holds only arrays and plain values, so that moving code breaks none."""

import io
import os
import zlib
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import joblib

from treefold.core.predict.ensemble import Ensemble
from treefold.errors import DamagedFile, InvalidInput, TreefoldError
from treefold.learning.model.intervals import ErrorModel
from treefold.learning.model.model import Model
from treefold.tables.features.encoder import Encoder

FORMAT_VERSION = 2

_CHECKSUM_MARK, _CRC_BYTES = b"\ntreefold-crc32:", 4


def model_to_plain(model: Model) -> dict[str, Any]:
    return {
        "format_version": FORMAT_VERSION,
        "features": model.encoder.to_plain(),
        "targets": Encoder(model.outputs).to_plain(),
        "forest": model.ensemble.to_plain(),
        "algorithm": model.algorithm,
        "positive_class": model.positive_class,
        "threshold": model.threshold,
        "error_models": [each.to_plain() for each in model.error_models],
    }


def model_from_plain(stored: object) -> Model:
    if not isinstance(stored, dict) or "format_version" not in stored:
        raise InvalidInput("not_a_model", "This file is not a Treefold model.")
    if stored["format_version"] > FORMAT_VERSION:
        raise InvalidInput(
            "newer_model_format",
            f"This model has format {stored['format_version']}, and this Treefold reads up to "
            f"{FORMAT_VERSION}. Upgrade Treefold.",
        )
    return Model(
        Encoder.from_plain(stored["features"]),
        Encoder.from_plain(stored["targets"]).features,
        Ensemble.from_plain(stored["forest"]),
        stored["algorithm"],
        stored["positive_class"],
        stored["threshold"],
        [ErrorModel.from_plain(each) for each in stored.get("error_models", ())],
    )


def save_model(model: Model, file: IO[bytes]) -> None:
    """The checksum comes after the pickle's end, where joblib does not look."""
    summing = _Summing(file)
    joblib.dump(model_to_plain(model), summing)
    file.write(_CHECKSUM_MARK + summing.crc.to_bytes(_CRC_BYTES))


def load_model(source: str | os.PathLike[str] | IO[bytes]) -> Model:
    """Load a model file. Like any joblib file it can run code, so load only files that you trust.

    Raises DamagedFile if the file has changed since it was written.
    """
    content = Path(source).read_bytes() if isinstance(source, str | os.PathLike) else source.read()
    if content.endswith(_CHECKSUM_MARK, 0, -_CRC_BYTES):  # Release 0.1.0 wrote none.
        pickled = memoryview(content)[: -len(_CHECKSUM_MARK) - _CRC_BYTES]
        if zlib.crc32(pickled) != int.from_bytes(content[-_CRC_BYTES:]):
            raise _damaged("it does not match its checksum")
    return unpickle_model(io.BytesIO(content))


def unpickle_model(file: IO[bytes]) -> Model:
    """For a file whose bytes are checked by other means."""
    try:
        stored = joblib.load(file)
    except (TreefoldError, MemoryError, OSError):
        raise
    except Exception as error:  # A broken pickle can raise anything.
        raise _damaged("it is cut short, or is not a Treefold model") from error
    model = model_from_plain(stored)
    trees = model.ensemble.trees
    if model.is_regression and trees.n_trees == 1:
        # Release 0.1.0 left a mean of zero out of a tree that it pruned on validation rows.
        return replace(model, ensemble=replace(model.ensemble, trees=trees.with_every_slot()))
    return model


def _damaged(reason: str) -> DamagedFile:
    return DamagedFile("damaged_file", f"The model file is damaged: {reason}. Get another copy.")


class _Summing:
    """Passes writes on to a file, and keeps their CRC-32."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self.tell, self.crc = file, file.tell, 0

    def write(self, content: bytes) -> int:
        self.crc = zlib.crc32(content, self.crc)
        return self._file.write(content)
