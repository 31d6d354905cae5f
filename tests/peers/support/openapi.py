"""GitHub's OpenAPI description as the judge of requests and replies."""

import json
import re
from functools import cache
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from jsonschema import Draft4Validator

from support.locations import NODE_MODULES
from support.relay import Request
from support.rest import Json

DESCRIPTION = NODE_MODULES / "@octokit/openapi/generated/api.github.com.json"

_REPLY_VALIDATORS: dict[tuple[str, int], Draft4Validator] = {}


def check(request: Request) -> str:
    """Fails on anything that GitHub does not document, and gives the operation's id."""
    target = urlsplit(request.target)
    operation, in_path = _operation(request.method, target.path)
    assert not operation.get("deprecated"), f"{operation['operationId']} is deprecated"
    parameters = [_resolve(parameter) for parameter in operation.get("parameters", [])]
    for place, given in (("path", in_path), ("query", dict(parse_qsl(target.query, True)))):
        known = {each["name"]: each for each in parameters if each["in"] == place}
        required = {name for name, each in known.items() if each.get("required")}
        assert required <= given.keys() <= known.keys(), f"{place} of {request.target}"
        for name, text in given.items():
            schema = _strict(known[name]["schema"])
            is_number = schema.get("type") == "integer" and text.isdigit()
            is_flag = schema.get("type") == "boolean" and text in ("true", "false")
            Draft4Validator(schema).validate(json.loads(text) if is_number or is_flag else text)

    body = operation.get("requestBody", {})
    if request.body or body.get("required"):
        content = body["content"][request.headers.get_content_type()]
        Draft4Validator(_strict(content["schema"])).validate(request.json())
    return str(operation["operationId"])


def check_reply(request: Request, status: int, body: Any) -> None:
    """Fails on anything that GitHub would not send. A reply may leave any field out."""
    operation, _ = _operation(request.method, urlsplit(request.target).path)
    name = operation["operationId"]
    assert str(status) in operation["responses"], f"{name} never answers {status}"
    content = _resolve(operation["responses"][str(status)]).get("content")
    if content is None:
        assert body is None, f"{name} sends nothing with {status}"
        return
    key = (name, status)
    if key not in _REPLY_VALIDATORS:
        schema = _all_optional(_strict(content["application/json"]["schema"]))
        _REPLY_VALIDATORS[key] = Draft4Validator(schema)
    _REPLY_VALIDATORS[key].validate(body)


def _all_optional(node: Any) -> Any:
    if isinstance(node, list):
        return [_all_optional(item) for item in node]
    if not isinstance(node, dict):
        return node
    # Without their required keys, several alternatives may fit.
    return {
        "anyOf" if key == "oneOf" else key: _all_optional(value)
        for key, value in node.items()
        if not (key == "required" and isinstance(value, list))
    }


@cache
def _description() -> Json:
    return dict(json.loads(DESCRIPTION.read_text()))


def _operation(method: str, path: str) -> tuple[Json, dict[str, str]]:
    routes = _description()["paths"]
    # `/issues/comments/{id}` goes before `/issues/{number}/{anything}`, and
    # `/commits/{ref}/status` before `/commits/{ref}`, whose ref may hold a slash.
    for route in sorted(routes, key=lambda route: (route.count("{"), -route.count("/"))):
        operation = routes[route].get(method.lower())
        if operation and (found := re.fullmatch(_pattern(route, operation), path)):
            names = re.findall(r"\{(.+?)\}", route)
            return operation, dict(zip(names, map(unquote, found.groups()), strict=True))
    raise AssertionError(f"GitHub has no {method} {path}")


def _pattern(route: str, operation: Json) -> str:
    parameters = map(_resolve, operation.get("parameters", []))
    with_slashes = {each["name"] for each in parameters if each.get("x-multi-segment")}
    return re.sub(
        r"\{(.+?)\}", lambda name: "(.+)" if name[1] in with_slashes else "([^/]+)", route
    )


def _resolve(node: Json) -> Json:
    if "$ref" not in node:
        return node
    _, _, kind, name = node["$ref"].split("/")
    return dict(_description()["components"][kind][name])


def _strict(node: Any) -> Any:
    """OpenAPI 3.0 as JSON Schema, which also refuses a key that GitHub would silently ignore."""
    if isinstance(node, list):
        return [_strict(item) for item in node]
    if not isinstance(node, dict):
        return node
    schema = {key: _strict(value) for key, value in _resolve(node).items()}
    if "properties" in schema:
        schema.setdefault("additionalProperties", False)
    return {"anyOf": [{"type": "null"}, schema]} if schema.get("nullable") is True else schema
