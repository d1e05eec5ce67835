"""A stored diagnosis, for the tests of what shows one."""

import time

from mayday.rules.diagnosis.diagnosis import Diagnosis, Finding
from mayday.store.incident import diagnoses

CAUSE = "PostgreSQL at 127.0.0.1:5432 refuses connections. It answered while the service was healthy."
ERROR = 'psycopg.OperationalError: connection to server at "127.0.0.1", port 5432 failed: Connection refused'
STEP = "Start it: `sudo systemctl start postgresql`"
ASIDE = "The disk that holds /srv is 91% full."
DATABASE_DOWN = Diagnosis(
    layer="dependency",
    summary=CAUSE,
    error=ERROR,
    error_count=14,
    next=(STEP, "Read its log to learn why it stopped."),
    findings=(
        Finding(layer="dependency", kind="refuses", certainty=0.9, summary=CAUSE),
        Finding(layer="host", kind="disk", certainty=0.3, summary=ASIDE),
    ),
)


def diagnosed(store, incident, **changes):
    diagnoses.revise(store, incident, str(time.monotonic_ns()), DATABASE_DOWN.model_copy(update=changes))
