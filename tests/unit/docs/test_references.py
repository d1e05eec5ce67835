"""The reference pages and the published schema say what the code does."""

import json
import re
import tomllib
from typing import get_args

import click
import jsonschema
import pytest
from pydantic import BaseModel, TypeAdapter

from cli.main import mayday
from mayday.config import Config
from mayday.config.fields import seconds
from mayday.config.mistakes import keys_by_table
from mayday.config.outside import NoticeEvent
from mayday.investigators import BUILT_IN
from mayday.models.roles import SPECIALISTS
from tests.support import PROJECT

DOCS = PROJECT / "docs"
# The tables of configuration.md, in the order of the page.
TABLES = """
    service service.check service.check.step service.logs service.action service.database service.database.settings
    service.policy service.contract service.shadow service.git
    model model.roles investigators mcp parliament notify watchdog web
"""
COMMANDS = {name: mayday.get_command(None, name) for name in mayday.list_commands(None)}


def page(name):
    return (DOCS / name).read_text()


def model_of(table):
    def inside(annotation):
        if isinstance(annotation, type) and issubclass(annotation, BaseModel):
            return annotation
        return next(filter(None, map(inside, get_args(annotation))), None)

    model = Config
    for key in table.split("."):
        model = inside(model.model_fields[key].annotation)
    return model


def documented():
    """Each table's keys, with their defaults as the page writes them."""
    bodies = re.findall(r"\| key \| default \| meaning \|\n.*\n((?:\|.*\n)+)", page("configuration.md"))
    rows = [dict(re.findall(r"(?m)^\| `(\w+)` \| (.*?) \|", body)) for body in bodies]
    return dict(zip(TABLES.split(), rows, strict=True))


def test_the_published_schema_is_that_of_the_code(terminal):
    published = json.loads(page("mayday.schema.json"))
    assert published == terminal("schema").json, "run: mayday schema > docs/mayday.schema.json"
    jsonschema.Draft202012Validator.check_schema(published)


def test_the_reference_has_every_key_and_no_other():
    tables, rows = keys_by_table(), documented()
    listed = {f"{table}.{key}" for table in rows for key in rows[table]} | rows.keys()
    assert listed == {f"{table}.{key}".lstrip(".") for table, keys in tables.items() for key in keys}


def test_the_reference_gives_the_real_defaults():
    for table, rows in documented().items():
        for key, said in rows.items():
            field, where = model_of(table).model_fields[key], f"{table}.{key}"
            assert (said == "required") == field.is_required(), where
            if re.fullmatch(r"`[^`]+`", said):
                value = tomllib.loads(f"it = {said.strip('`')}")["it"]
                value = seconds(value) if field.annotation is float else value
                default = field.get_default(call_default_factory=True)
                assert TypeAdapter(field.annotation).validate_python(value) == default, where
            elif said != "required":
                assert field.default is None, where


@pytest.mark.parametrize(
    "name",
    ["configuration", "checks", "datastores", "models", "mcp", "alerts", "your-service", "compose-example", "delivery"],
)
def test_every_example_is_taken_by_mayday_and_by_the_schema(name):
    least = tomllib.loads(re.search(r"(?s)```toml\n(.*?)```", page("configuration.md"))[1])["service"][0]
    examples = re.findall(r"(?s)```toml\n(.*?)```", page(f"{name}.md"))
    assert examples
    for example in examples:
        settings = tomllib.loads(example.replace("${SLACK_WEBHOOK}", "https://hooks.invalid/1"))
        settings = {"service": settings} if "logs" in settings else settings
        if isinstance(own := settings.get("service", {}), dict):
            settings["service"] = [least | {"logs": ["*.log"]} | own]
        assert Config.model_validate(settings).service
        jsonschema.validate(settings, json.loads(page("mayday.schema.json")))


def test_every_command_and_flag_is_documented():
    text = page("cli.md")
    for name, command in COMMANDS.items():
        assert f"`mayday {name}" in text
        options = [each for each in command.params if isinstance(each, click.Option) and not each.hidden]
        assert [each.opts for each in options if not any(flag in text for flag in each.opts)] == [], name


def test_no_page_shows_a_command_or_flag_that_is_not_there():
    for file in [*DOCS.glob("*.md"), DOCS / "mayday.service"]:
        for name, rest in re.findall(r"(?m)(?:^|`|bin/|#   )mayday ([a-z]+)\b([^`\n#]*)", file.read_text()):
            assert name in COMMANDS, file.name
            flags = {flag for each in COMMANDS[name].params for flag in each.opts + each.secondary_opts}
            assert set(re.findall(r"--[a-z][\w-]*", rest.partition(" -- ")[0])) <= flags | {"--help"}, (file.name, name)


def test_every_event_of_a_notice_is_documented():
    (row,) = re.findall(r"(?m)^\| `events` \|(.*)", page("alerts.md"))
    assert tuple(re.findall(r"`(\w+)`", row)) == get_args(NoticeEvent)


def test_each_investigators_tools_are_documented():
    tools = {name: each.tools for name, each in BUILT_IN.items()}
    tools |= {name: SPECIALISTS[name].tools for name in ("code", "ops", "data")}
    rows = dict(re.findall(r"(?m)^\| `(\w+)` \| (`.*?) \|", page("models.md") + page("investigators.md")))
    assert {name: set(re.findall(r"\w+", rows[name])) for name in tools} == {n: set(t) for n, t in tools.items()}


def test_every_link_finds_its_file_and_its_heading():
    for file in [DOCS.parent / "README.md", *DOCS.glob("*.md")]:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", file.read_text()):
            linked = file.parent / (target or file.name)
            assert linked.exists(), (file.name, target)
            if anchor:
                headings = re.findall(r"(?m)^#+ (.*)", linked.read_text())
                anchors = [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
                assert anchor in anchors, (file.name, target)
