"""The built-in investigators. They are general methods, and know nothing of any one service."""

from mayday.investigators import changes, deploys, errors, host, recall
from mayday.investigators.desk import Investigator

BUILT_IN = {
    "changes": Investigator(changes.TOOLS, changes.bid, changes.investigate),
    "deploys": Investigator(deploys.TOOLS, deploys.bid, deploys.investigate),
    "errors": Investigator(errors.TOOLS, errors.bid, errors.investigate),
    "host": Investigator(host.TOOLS, host.bid, host.investigate),
    "recall": Investigator(recall.TOOLS, recall.bid, recall.investigate),
}
