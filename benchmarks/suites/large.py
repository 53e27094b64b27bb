"""Ten million mixed rows of 20 columns, as Parquet: an upload, a default search and a batch.

The peer is one default LightGBM fit on all rows, which it is given as a DataFrame in memory. Both
are scored by log loss on new rows. Memory is the peak of all the service's processes together.
"""

import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import lightgbm
import pandas as pd

from benchmarks.measuring import Line, peak_memory, running_service
from benchmarks.suites.default_search import loss_of
from benchmarks.tables import orders

N_ROWS, N_NEW_ROWS = int(os.environ.get("BENCHMARK_ROWS", 10_000_000)), 100_000


def run(data: Path) -> Iterator[Line]:
    frame, new = orders(N_ROWS, seed=1), orders(N_NEW_ROWS, seed=2)
    answers, new_answers = frame.pop("outcome"), new.pop("outcome")
    start = time.perf_counter()
    peer = lightgbm.LGBMClassifier(verbose=-1).fit(frame, answers.cat.codes)
    their_seconds = time.perf_counter() - start
    their_shares = pd.DataFrame(peer.predict_proba(new), columns=answers.cat.categories)
    with TemporaryDirectory() as folder, running_service() as service:
        frame.assign(outcome=answers).to_parquet(file := Path(folder, "orders.parquet"))
        del frame

        def measured(work: Callable[[], Any]) -> tuple[Any, float, str]:
            with peak_memory(service) as sizes:
                start = time.perf_counter()
                result = work()
                seconds = time.perf_counter() - start
            return result, seconds, f"Peak {max(sizes) / 2**30:.1f} GiB"

        dataset, seconds, memory = measured(lambda: service.upload(file))
        yield Line(
            f"Upload {N_ROWS:,} rows, {file.stat().st_size >> 20} MiB", seconds, notes=memory
        )
        job, seconds, memory = measured(lambda: service.search(dataset, target="outcome"))
        yield Line("Default search", seconds, "LightGBM, one fit", their_seconds, notes=memory)
        model = f"models/{job['model_id']}"
        answer = service.http.post(f"/v1/{model}/predict", content=new.to_parquet()).json()
        ours = loss_of(pd.DataFrame(answer["probabilities"]), new_answers)
        yield Line("Loss on new rows", ours, "LightGBM", loss_of(their_shares, new_answers), "loss")
        _, seconds, memory = measured(
            lambda: service.finish(service.submit(f"{model}/batches", dataset))
        )
        yield Line("Batch of all rows", seconds, notes=memory)
