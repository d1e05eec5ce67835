"""Replaces a container with one that differs only in its image."""

import contextlib
from typing import Any

from docker import APIClient
from docker.errors import APIError, NotFound
from docker.utils import parse_repository_tag

PARKED = "-mayday-parked"  # ends the old container's name until the new one stands
COMPOSE_IMAGE = "com.docker.compose.image"

Inspected = dict[str, Any]


def settings_for(container: Inspected, its_image: Inspected, name: str, image_id: str) -> Inspected:
    """What creates the same container from another image. What it only inherited from its own image is left out."""
    config, inherited = dict(container["Config"]), its_image.get("Config") or {}
    own_entrypoint = _words(config.get("Entrypoint")) != _words(inherited.get("Entrypoint"))
    for key in ("Cmd", "Entrypoint", "WorkingDir", "User", "Healthcheck", "StopSignal"):
        if _words(config.get(key)) == _words(inherited.get(key)) and not (key == "Cmd" and own_entrypoint):
            config.pop(key, None)
    config["Env"] = [each for each in config.get("Env") or () if each not in (inherited.get("Env") or ())]
    for key in ("Labels", "ExposedPorts", "Volumes"):
        theirs = inherited.get(key) or {}
        config[key] = {k: v for k, v in (config.get(key) or {}).items() if k not in theirs or theirs[k] != v}
    if COMPOSE_IMAGE in config["Labels"]:  # Compose recreates a container whose label differs from its tag
        config["Labels"][COMPOSE_IMAGE] = image_id
    host = dict(container["HostConfig"])
    mode = host.get("NetworkMode") or ""
    shares_network = mode in ("host", "none") or mode.startswith("container:")
    if container["Id"].startswith(config.get("Hostname") or "") or shares_network:
        config.pop("Hostname", None)
    # A volume with no name holds data too, and a new container would get an empty one.
    mounted = {bind.split(":")[1] for bind in host.get("Binds") or () if ":" in bind}
    mounts = [each for each in host.get("Mounts") or () if each.get("Source") or each.get("Type") != "volume"]
    mounted |= {each["Target"] for each in mounts}
    unnamed = (each for each in container["Mounts"] if each["Type"] == "volume" and each["Destination"] not in mounted)
    kept = [f"{each['Name']}:{each['Destination']}:{'rw' if each['RW'] else 'ro'}" for each in unnamed]
    host |= {"Binds": [*(host.get("Binds") or ()), *kept], "Mounts": mounts}
    networks = {} if shares_network else container["NetworkSettings"].get("Networks") or {}
    endpoints = {
        network: {key: each.get(key) for key in ("IPAMConfig", "Links", "DriverOpts")}
        | {"Aliases": [alias for alias in each.get("Aliases") or () if alias != container["Id"][:12]]}
        for network, each in networks.items()
    }
    return config | {"Image": name, "HostConfig": host, "NetworkingConfig": {"EndpointsConfig": endpoints}}


def _words(value: object) -> object:
    """Podman gives an entry point as one text, where Docker gives a list."""
    return " ".join(value) if isinstance(value, list) else value or ""


def tag(client: APIClient, image_id: str, name: str) -> None:
    """Moves the tag too, or the next `compose up` would bring the other image back. A digest cannot be moved."""
    if "@" not in name and not name.startswith("sha256:"):
        client.tag(image_id, *parse_repository_tag(name), force=True)


def recreate(client: APIClient, container_id: str, name: str, image_id: str) -> None:
    """The old container is removed last, so until then `unpark` can put everything back."""
    old = client.inspect_container(container_id)
    settings = settings_for(old, client.inspect_image(old["Image"]), name, image_id)
    own_name = old["Name"].lstrip("/")
    client.rename(container_id, own_name + PARKED)
    tag(client, image_id, name)
    new = client.create_container_from_config(settings, own_name)
    client.stop(container_id)
    _start(client, new["Id"])
    with contextlib.suppress(NotFound):  # it may have removed itself as it stopped
        client.remove_container(container_id, force=True)


def unpark(client: APIClient, container_id: str) -> None:
    """Undoes a `recreate` that was cut short."""
    old = client.inspect_container(container_id)
    own_name = old["Name"].lstrip("/").removesuffix(PARKED)
    with contextlib.suppress(NotFound):
        client.remove_container(own_name, force=True)
    tag(client, old["Image"], old["Config"]["Image"])
    _start(client, container_id)
    client.rename(container_id, own_name)


def _start(client: APIClient, container_id: str) -> None:
    """A bad image may not start at all. That is for the checks to find, and must not fail the undoing of a trial."""
    with contextlib.suppress(APIError):
        client.start(container_id)
