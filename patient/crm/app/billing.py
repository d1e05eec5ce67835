"""The billing provider's API: exchange rates, and the sending of invoices."""

import json
from contextlib import closing
from http.client import HTTPConnection, HTTPException
from typing import Any
from urllib.parse import urlsplit

from .config import Config


class BillingError(Exception):
    pass


class Billing:
    def __init__(self, config: Config) -> None:
        self._config = config

    def _call(self, method: str, path: str) -> Any:
        url = f"{self._config.billing_url}/{path}"
        address, headers = urlsplit(url), {"X-Api-Key": self._config.secrets["BILLING_API_KEY"]}
        try:
            with closing(HTTPConnection(address.netloc, timeout=self._config.billing_timeout)) as connection:
                connection.request(method, address.path, headers=headers)
                response = connection.getresponse()
                body = json.load(response)
        except (OSError, HTTPException, ValueError) as error:
            raise BillingError(f"{method} {url}: {error}") from None
        if response.status != 200:
            raise BillingError(f"{method} {url} answered {response.status} {response.reason}: {body['error']}")
        return body

    def exchange_rate(self, currency: str) -> float:
        return float(self._call("GET", f"rates/{currency}")["rate"])

    def send_invoice(self, order: int) -> None:
        self._call("POST", f"invoices/{order}")
