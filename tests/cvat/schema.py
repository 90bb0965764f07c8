"""Checks a request or a reply against cvat-sdk's own description of its endpoint."""

import copy
import re

from cvat_sdk.api_client import ApiClient, Configuration, apis
from cvat_sdk.api_client.api_client import Endpoint
from cvat_sdk.api_client.model_utils import validate_and_convert_types

CONFIGURATION = Configuration(host="http://127.0.0.1")
APIS = [api(ApiClient(CONFIGURATION)) for name, api in vars(apis).items() if name.endswith("Api")]
ENDPOINTS = [member for api in APIS for member in vars(api).values() if isinstance(member, Endpoint)]


def endpoint_for(method, rule):
    """Return the SDK's endpoint for a route, or None for the agents' routes and downloads, which it lacks."""
    wanted = method, re.sub(r"<.*?>", "{}", rule).rstrip("/")
    places = (
        (known, (known.settings["http_method"], re.sub(r"{.*?}", "{}", known.path).rstrip("/"))) for known in ENDPOINTS
    )
    return next((known for known, place in places if place == wanted), None)


def check_request(endpoint, query, body):
    names = {endpoint.attribute_map[name]: name for name, place in endpoint.location_map.items() if place == "query"}
    for name, value in query.items():
        assert name in names, f"{endpoint.path} has no parameter {name}"
        allowed = endpoint.allowed_values.get((names[name],))
        assert not allowed or value in allowed.values(), f"{name} cannot be {value}"
    if body is not None:
        (name,) = [name for name, place in endpoint.location_map.items() if place == "body"]
        check(body, endpoint.openapi_types[name])


def check(data, types):
    _require_known(validate_and_convert_types(copy.deepcopy(data), types, ["body"], True, True, CONFIGURATION))


def _require_known(model):
    """Refuse the fields that a model lacks, which the SDK lets through."""
    for item in model if isinstance(model, list) else ():
        _require_known(item)
    for name, value in getattr(model, "_data_store", {}).items():
        parts = [model, *getattr(model, "_composed_instances", ())]
        assert any(name in part.openapi_types for part in parts), f"{type(model).__name__} has no field {name}"
        _require_known(value)
