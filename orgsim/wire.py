"""AWS's wire formats, to and from the shapes that boto3 shows its callers."""

import base64
import json
from datetime import datetime
from typing import Any
from urllib.parse import parse_qsl, quote
from xml.sax.saxutils import escape

from aiohttp import web

from .call import AwsError, Call, Reply

_FORM = "application/x-www-form-urlencoded"
_FORM_TYPES = {"EnableTerminationProtection": lambda text: text == "true", "MaxResults": int}


def operation(request: web.Request, service: str, body: bytes) -> str:
    if target := request.headers.get("X-Amz-Target"):
        return target.rpartition(".")[2]
    if service == "account":
        return request.path[1].upper() + request.path[2:]
    if request.content_type == _FORM:
        return dict(parse_qsl(body.decode())).get("Action", "")
    return request.path.partition("/operation/")[2] or request.method


def parameters(request: web.Request, body: bytes) -> dict[str, Any]:
    if request.content_type != _FORM:
        return json.loads(body or "{}")
    params: dict[str, Any] = {}
    for key, value in parse_qsl(body.decode()):
        name, is_list, _ = key.partition(".member.")
        if is_list:
            params.setdefault(name, []).append(value)
        elif name not in ("Action", "Version"):
            params[name] = _FORM_TYPES.get(name, str)(value)
    return params


def success(request: web.Request, call: Call, reply: Reply) -> web.Response:
    if request.content_type != _FORM:
        text = json.dumps(reply, default=_as_json)
        return web.Response(text=text, content_type="application/json")
    name = call.action.partition(":")[2]
    if call.service == "ec2":
        listed = reply.get("Regions", ())  # EC2's other listings are served only empty
        regions = [{k[0].lower() + k[1:]: v for k, v in r.items()} for r in listed]
        text = _xml({f"{name}Response": {"regionInfo": regions}}, "item")
    else:
        text = _xml({f"{name}Response": {f"{name}Result": reply}}, "member")
    return web.Response(text=text, content_type="text/xml")


def failure(request: web.Request, call: Call, error: AwsError) -> web.Response:
    if request.content_type != _FORM:
        document = {"__type": error.code, "message": error.message}
        return web.json_response(document, status=error.status)
    detail = {"Error": {"Code": error.code, "Message": error.message}}
    is_ec2 = call.service == "ec2"
    document = {"Response": {"Errors": detail}} if is_ec2 else {"ErrorResponse": detail}
    return web.Response(status=error.status, text=_xml(document, ""), content_type="text/xml")


def _as_json(value: datetime | bytes) -> float | str:
    return base64.b64encode(value).decode() if isinstance(value, bytes) else value.timestamp()


def _xml(value: Any, item: str) -> str:
    if isinstance(value, dict):
        return "".join(f"<{k}>{_xml(_encoded(k, v), item)}</{k}>" for k, v in value.items())
    if isinstance(value, list):
        return "".join(f"<{item}>{_xml(member, item)}</{item}>" for member in value)
    if isinstance(value, bool):
        return str(value).lower()
    return escape(value.isoformat() if isinstance(value, datetime) else str(value))


def _encoded(name: str, value: Any) -> Any:
    """Undo boto3's decoding of the fields that hold a document."""
    if name == "TemplateBody" and isinstance(value, dict):
        return json.dumps(value)
    return quote(json.dumps(value)) if name == "AssumeRolePolicyDocument" else value
