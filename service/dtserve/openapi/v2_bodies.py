"""What the routes of the Open Inference Protocol answer with."""

from marshmallow import fields

from dtserve.openapi.bodies import Body


class ServerMetadata(Body):
    name = fields.String(required=True)
    version = fields.String(required=True)
    extensions = fields.List(fields.String, required=True)


class Live(Body):
    live = fields.Boolean(required=True)


class Ready(Body):
    name = fields.String()
    ready = fields.Boolean(required=True)


class TensorMetadata(Body):
    name = fields.String(required=True)
    datatype = fields.String(required=True)
    shape = fields.List(fields.Integer, required=True)


class ModelMetadata(Body):
    name = fields.String(required=True)
    platform = fields.String(required=True)
    versions = fields.List(fields.String, required=True)
    inputs = fields.List(fields.Nested(TensorMetadata), required=True)
    outputs = fields.List(fields.Nested(TensorMetadata), required=True)


class OutputTensor(TensorMetadata):
    data = fields.List(fields.Raw)  # a binary output has none
    parameters = fields.Dict(fields.String, fields.Raw)


class InferenceResponse(Body):
    model_name = fields.String(required=True)
    model_version = fields.String(required=True)
    id = fields.String(required=True)
    outputs = fields.List(fields.Nested(OutputTensor), required=True)
    parameters = fields.Dict(fields.String, fields.String)
