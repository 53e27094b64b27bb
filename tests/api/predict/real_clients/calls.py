"""Call a running service with another system's client, in that client's own environment.

    python calls.py CLIENT PORT MODEL < rows.json

It prints the predictions from each way of calling, and the error for a request that lacks `age`.
"""

import asyncio
import json
import sys

import numpy as np
import pandas as pd


def arrays(frame):
    """A tensor of text has no null, so a missing value is an empty string."""
    for name, column in frame.items():
        if column.dtype.kind in "if":
            yield name, "INT64" if column.dtype.kind == "i" else "FP64", column.to_numpy()
        else:
            yield name, "BYTES", column.fillna("").to_numpy(object)


def plain(values):
    return [
        each.decode() if isinstance(each, bytes) else each for each in np.ravel(values).tolist()
    ]


def error_of(call):
    try:
        call()
    except Exception as error:
        return str(error)
    return None


def triton(port, model, frame):
    import tritonclient.http as http

    def infer(frame, binary=True, **options):
        inputs = [
            http.InferInput(name, [len(frame)], kind).set_data_from_numpy(values, binary)
            for name, kind, values in arrays(frame)
        ]
        return plain(client.infer(model, inputs, **options).as_numpy(first))

    with http.InferenceServerClient(f"127.0.0.1:{port}") as client:
        assert client.is_server_live() and client.is_server_ready()
        assert client.is_model_ready(model) and client.is_model_ready(model, "1")
        assert not client.is_model_ready("absent")
        assert client.get_server_metadata()["name"] == "treefold"
        first = client.get_model_metadata(model)["outputs"][0]["name"]
        as_json = [http.InferRequestedOutput(first, binary_data=False)]
        answers = [infer(frame), infer(frame, False, outputs=as_json, model_version="1")]
        return answers, error_of(lambda: infer(frame.drop(columns="age")))


def mlserver(port, model, frame):
    import urllib3
    from mlserver.codecs import PandasCodec
    from mlserver.types import InferenceErrorResponse, InferenceResponse

    def infer(frame, **options):
        body = PandasCodec.encode_request(frame, **options).model_dump_json()
        response = urllib3.request(
            "POST", f"http://127.0.0.1:{port}/v2/models/{model}/infer", body=body
        )
        if response.status != 200:
            raise RuntimeError(InferenceErrorResponse(**response.json()).error)
        return plain(PandasCodec.decode_response(InferenceResponse(**response.json())).iloc[:, 0])

    # The codec itself fails on a missing value in a column of text.
    frame = frame.fillna(dict.fromkeys(frame.select_dtypes(object), ""))
    mixed = frame.astype({"floor": object})  # It writes such a column as JSON within JSON.
    answers = [infer(frame), infer(frame, use_bytes=False), infer(mixed, use_bytes=False)]
    return answers, error_of(lambda: infer(frame.drop(columns="age")))


def kserve(port, model, frame):
    from kserve import InferenceRESTClient, InferInput, InferRequest, RESTConfig

    async def infer(frame, binary):
        url, inputs = f"http://127.0.0.1:{port}", []
        for name, kind, values in arrays(frame):
            inputs.append(InferInput(name, [len(frame)], kind))
            inputs[-1].set_data_from_numpy(values, binary)
        async with InferenceRESTClient(RESTConfig(protocol="v2")) as client:
            assert await client.is_server_live(url) and await client.is_server_ready(url)
            assert await client.is_model_ready(url, model)
            response = await client.infer(url, InferRequest(model, inputs), model)
        return plain(response.outputs[0].as_numpy())

    answers = [asyncio.run(infer(frame, binary)) for binary in (False, True)]
    return answers, error_of(lambda: asyncio.run(infer(frame.drop(columns="age"), False)))


def mlflow(port, model, frame):
    from mlflow.pyfunc.scoring_server.client import ScoringServerClient

    # It builds its address as http://{host}:{port}/invocations.
    client = ScoringServerClient("127.0.0.1", f"{port}/v1/models/{model}")
    client.wait_server_ready()
    shapes = [
        frame,
        frame.assign(joined=pd.to_datetime(frame["joined"])),
        frame.to_dict("records"),
        {name: column.to_numpy() for name, column in frame.items()},
    ]
    answers = [plain(client.invoke(shape).get_predictions()) for shape in shapes]
    return answers, error_of(lambda: client.invoke(frame.drop(columns="age")))


if __name__ == "__main__":
    call = {each.__name__: each for each in (triton, mlserver, kserve, mlflow)}[sys.argv[1]]
    print(json.dumps(call(*sys.argv[2:], pd.DataFrame(json.load(sys.stdin)))))
