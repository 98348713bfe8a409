"""KServe's REST server around the scikit-learn tree in the working folder: kserve_server.py PORT.

`kserve.ModelServer` always listens on every interface, so its REST server is set up by hand.
That also leaves out gRPC and the request logs.
"""

import sys

import joblib
import numpy as np
from kserve import Model, ModelRepository
from kserve.constants.constants import FASTAPI_APP_IMPORT_STRING
from kserve.protocol.dataplane import DataPlane
from kserve.protocol.model_repository_extension import ModelRepositoryExtension
from kserve.protocol.rest.server import RESTServer


class Tree(Model):
    def __init__(self) -> None:
        super().__init__("tree")
        self.tree = joblib.load("model.joblib")
        self.ready = True

    async def predict(self, payload: dict, headers: dict | None = None) -> dict:
        rows = np.array(payload["instances"], np.float32)
        return {"predictions": self.tree.predict(rows).tolist()}


models = ModelRepository()
models.update(Tree())
server = RESTServer(
    FASTAPI_APP_IMPORT_STRING, DataPlane(models), ModelRepositoryExtension(models), int(sys.argv[1])
)
server.config.host = "127.0.0.1"
server.run()
