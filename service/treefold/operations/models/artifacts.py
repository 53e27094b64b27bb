"""The files that a stored model has."""

from concurrent.futures import ThreadPoolExecutor
from functools import cache

from treefold.learning.algorithms.warm_up import warm_up_serving
from treefold.learning.checks.drift import drift_reference
from treefold.learning.model.file import save_model, unpickle_model
from treefold.learning.model.model import Model
from treefold.learning.report.training_record import TrainingRecord, load_record, save_record
from treefold.learning.search.run import Outcome
from treefold.store.files.artifacts import Artifacts

_warm_up_once = cache(warm_up_serving)


def model_key(model_id: str, name: str = "model.joblib") -> str:
    return f"models/{model_id}/{name}"


def write_model_files(artifacts: Artifacts, model_id: str, outcome: Outcome) -> int:
    """Side by side, since each mostly waits for the disk. Gives the model file's size."""

    def write_model() -> int:
        with artifacts.write(model_key(model_id)) as file:
            save_model(outcome.model, file)
            return file.tell()

    def write_record() -> None:
        with artifacts.write(model_key(model_id, "evidence.npz")) as file:
            save_record(outcome.record, file)

    with ThreadPoolExecutor(2, thread_name_prefix="writer") as pool:
        n_bytes, record = pool.submit(write_model), pool.submit(write_record)
        with artifacts.write(model_key(model_id, "drift.json")) as file:
            file.write(drift_reference(outcome.model.encoder, outcome.matrix))
        record.result()
        return n_bytes.result()


def read_model(artifacts: Artifacts, model_id: str) -> Model:
    """Past the cache, for work that needs a model once."""
    with artifacts.open(model_key(model_id)) as file:
        model = unpickle_model(file)
    # A first prediction loads kernels and builds look-up tables, which must not stall a later one.
    _warm_up_once()
    model.predict_values(model.encoder.encode_rows([dict.fromkeys(model.encoder.names)]).matrix)
    return model


def read_record(artifacts: Artifacts, model_id: str, model: Model) -> TrainingRecord:
    with artifacts.open(model_key(model_id, "evidence.npz")) as file:
        return load_record(file, model)


def read_drift_reference(artifacts: Artifacts, model_id: str) -> bytes:
    with artifacts.open(model_key(model_id, "drift.json")) as file:
        return file.read()
