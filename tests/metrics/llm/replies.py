"""Replies of the test server: each is a status, headers and a body."""

import json


def format_judgement(matched_count=3, significant=("omitted_finding",), insignificant=()):
    errors = [{"category": name, "significant": True} for name in significant]
    errors += [{"category": name, "significant": False} for name in insignificant]
    return json.dumps({"matched_findings": matched_count, "errors": errors})


def build_reply(content=None, finish_reason="stop", **message):
    message = {"content": format_judgement() if content is None else content, **message}
    choices = [{"message": message, "finish_reason": finish_reason}]
    return 200, {}, {"choices": choices, "usage": {"prompt_tokens": 100, "completion_tokens": 7}}


def build_error(status, message="error", **headers):
    return status, headers, {"error": {"message": message}}
