import json

import click


@click.command("schema")
def command() -> None:
    """Print the JSON Schema of mayday.toml, for an editor."""
    from mayday.config import Config

    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema"} | Config.model_json_schema()
    click.echo(json.dumps(schema | {"title": "mayday.toml"}, indent=2))
