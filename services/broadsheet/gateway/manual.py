"""Renders the OpenAPI schema as one page, since the usual viewers load their code from outside."""

import json
from typing import Any

from jinja2 import Environment, PackageLoader
from markupsafe import Markup

Schema = dict[str, Any]

_BOUNDS = {
    "minimum": "from {:,g}",
    "maximum": "up to {:,g}",
    "maxLength": "up to {:,} characters",
    "maxItems": "up to {:,} items",
}


def render_manual(openapi: Schema) -> str:
    templates = Environment(loader=PackageLoader("broadsheet.gateway"), autoescape=True)
    templates.filters.update(type=_type, terms=_terms)
    return templates.get_template("manual.html").render(openapi)


def _type(schema: Schema) -> Markup:
    if "$ref" in schema:
        return Markup('<a href="#{0}">{0}</a>').format(schema["$ref"].rpartition("/")[2])
    if options := schema.get("anyOf") or schema.get("oneOf"):
        return Markup(" or ").join(map(_type, options))
    if "items" in schema:
        return Markup("list of {}").format(_type(schema["items"]))
    if values := [schema["const"]] if "const" in schema else schema.get("enum"):
        return Markup(", ").join(map(json.dumps, values))
    return Markup.escape(schema.get("format") or schema.get("type", "any"))


def _terms(schema: Schema) -> str:
    terms = [wording.format(schema[bound]) for bound, wording in _BOUNDS.items() if bound in schema]
    if schema.get("default"):
        terms.append(f"by default {json.dumps(schema['default'])}" if "$ref" not in schema else "optional")
    return ", ".join(terms)
