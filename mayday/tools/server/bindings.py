"""Binds each tool of the table to the function that serves it. The type checker holds each pair to one signature."""

from collections.abc import Callable
from typing import Any, Concatenate, ParamSpec, TypeVar

from mayday.delivery import drift, steps
from mayday.tools.api import table
from mayday.tools.changes import applying, controlling, operations, shadow, tending
from mayday.tools.changes.changer import Changer
from mayday.tools.monitor import patrols, settling
from mayday.tools.planning import drafts, preview
from mayday.tools.probes import diagnosing, lifecycle
from mayday.tools.probes.datastores.finding import datastore_inspect
from mayday.tools.probes.host.inspecting import host_inspect
from mayday.tools.probes.systemd.finding import systemd_inspect
from mayday.tools.reading import differences, early_signs, inspecting, searching
from mayday.tools.secrecy import redacting
from mayday.tools.site import Site

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
Tool = Callable[..., Any]


def _of_site(declared: Callable[Arguments, Result]) -> Callable[[Callable[Concatenate[Site, Arguments], Result]], Tool]:
    return lambda served: served


def _of_changer(
    declared: Callable[Arguments, Result],
) -> Callable[[Callable[Concatenate[Changer, Arguments], Result]], Tool]:
    return lambda served: served


READING = (
    _of_site(table.service_info)(inspecting.service_info),
    _of_site(table.health_check)(inspecting.health_check),
    _of_site(table.recent_errors)(inspecting.recent_errors),
    _of_site(table.log_search)(inspecting.log_search),
    _of_site(table.config_read)(inspecting.config_read),
    _of_site(table.code_read)(inspecting.code_read),
    _of_site(table.metrics_query)(inspecting.metrics_query),
    _of_site(table.database_inspect)(inspecting.database_inspect),
    _of_site(table.file_search)(searching.file_search),
    _of_site(table.similar_names)(searching.similar_names),
    _of_site(table.runbook_search)(searching.runbook_search),
    _of_site(table.snapshot_diff)(differences.snapshot_diff),
    _of_site(table.host_inspect)(host_inspect),
    _of_site(table.datastore_inspect)(datastore_inspect),
    _of_site(table.systemd_inspect)(systemd_inspect),
)
OPERATING = (
    _of_site(table.patrol)(patrols.patrol),
    _of_site(table.diagnose)(diagnosing.diagnose),
    _of_site(table.grace_left)(lifecycle.grace_left),
    _of_site(table.survey)(patrols.survey),
    _of_site(table.observe)(settling.observe),
    _of_site(table.draft_fix)(drafts.draft_fix),
    _of_site(table.rebase_fix)(drafts.rebase_fix),
    _of_site(table.preview)(preview.preview),
    _of_site(table.redact)(redacting.redact),
    _of_site(table.early_signs)(early_signs.early_signs),
    _of_site(table.shadowing)(shadow.shadowing),
    _of_site(table.drift_of)(drift.drift_of),
    _of_site(table.drift_states)(drift.drift_states),
    _of_site(table.push_branch)(steps.push_branch),
    _of_site(table.open_request)(steps.open_request),
)
CHANGING = (
    _of_changer(table.find_culprit)(steps.find_culprit),
    _of_changer(table.confirm)(applying.confirm),
    _of_changer(table.apply)(applying.apply),
    _of_changer(table.tend_operation)(tending.tend_operation),
    _of_changer(table.control)(controlling.control),
    _of_changer(table.rehearse)(shadow.rehearse),
    _of_changer(table.revert)(operations.revert),
    _of_changer(table.keep)(operations.keep),
    _of_changer(table.revert_unattended)(operations.revert_unattended),
    _of_changer(table.acknowledge)(operations.acknowledge),
    _of_changer(table.undo)(operations.undo),
)
