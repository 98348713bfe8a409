"""Run in KServe's environment: kserve_client.py URL MODEL COLUMNS prints what its client gets."""

import asyncio
import json
import sys

import numpy as np
from kserve import InferenceRESTClient, InferInput, InferRequest, RESTConfig
from kserve.protocol.infer_type import RequestedOutput


async def main(url, model, columns):
    client = InferenceRESTClient(RESTConfig(protocol="v2"))
    found = {
        "probes": [
            await client.is_server_live(url),
            await client.is_server_ready(url),
            await client.is_model_ready(url, model),
        ]
    }
    for binary in (True, False):
        inputs = []
        for name, cells in columns.items():
            text = isinstance(cells[0], str)
            inputs.append(InferInput(name, [len(cells)], "BYTES" if text else "FP64"))
            inputs[-1].set_data_from_numpy(np.array(cells, object if text else float), binary)
        outputs = [RequestedOutput(name) for name in ("prediction", "path")]
        request = InferRequest(model, inputs, request_outputs=outputs)
        answer = await client.infer(url, request, model_name=model)
        found["binary" if binary else "json"] = [output.data for output in answer.outputs]
    try:
        await client.infer(url, request, model_name="absent")
    except Exception as error:
        found["error"] = str(error)
    print(json.dumps(found))


asyncio.run(main(sys.argv[1], sys.argv[2], json.loads(sys.argv[3])))
