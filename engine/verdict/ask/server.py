"""A model behind an HTTP address. Only that address is contacted, and no header's value is ever shown."""

import json
import re
import ssl
import time
from base64 import b64encode
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import MAXYEAR
from email.utils import mktime_tz, parsedate_tz
from functools import partial
from pathlib import Path
from typing import Any

import httpx
import pandas as pd

from ...errors import UserError, suggest
from ...models.language.hub import TOKENIZER, load_tokenizer, located
from ...progress import Progress
from ...study.training import Template
from .queries import Features, Questionnaire
from .texts import tokens_of
from .wires import WIRES
from .wires.base import Body, Wire
from .wires.completions import Completions

RETRIED = (408, 429, 500, 502, 503, 504)
FIRST_WAIT, LONGEST_WAIT = 0.5, 120
"""Seconds. A server that asks for a longer wait ends the run, which can be resumed."""
LARGEST_REPLY = 256 * 2**20
_LONGEST_MESSAGE = 900
_REMEDIES = {
    401: "Give a valid token, with --header or $UNLEARN_AUDIT_TOKEN.",
    403: "Give a token that may query this model, with --header or $UNLEARN_AUDIT_TOKEN.",
    404: "Check the address's path.",
    413: "Lower --batch.",
}


class _Passing(Exception):
    """A failure that another try may not meet."""

    def __init__(self, problem: str, wait: float = 0) -> None:
        super().__init__(problem)
        self.wait = wait


class _Refused(Exception):
    """The request showed that the server speaks another dialect."""

    def __init__(self, problem: str, dialect: Wire) -> None:
        super().__init__(problem)
        self.dialect = dialect


@dataclass(frozen=True)
class Server:
    url: str = field(repr=False)
    api: str | None = None
    """One of `WIRES`. By default the one that the address's path suggests, else `instances`."""
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    timeout: float = 30
    retries: int = 4
    model: str | None = None
    """Its name, for a server that holds several."""
    tokenizer: str | Path | None = None
    """A language model's, so that a completions server gets the tokens that a study would make."""
    template: Template | None = None

    def __post_init__(self) -> None:
        if self.api is not None and self.api not in WIRES:
            raise UserError(f"--api is {self.api!r}, which is no known format. {suggest(self.api, WIRES)}")
        if not 0 < self.timeout <= 86_400 or self.retries < 0:
            raise UserError("--timeout must be above 0 and at most a day, and --retries at least 0.")
        for name, value in self.headers.items():
            if not re.fullmatch(r"[\w-]+", name, re.ASCII) or not re.fullmatch(r"[!-~]([ -~]*[!-~])?", value):
                raise UserError("Write a header as 'Name: value', on one line and in ASCII.")

    @property
    def identity(self) -> str:
        return f"{self.api} {self.model} {self._address.copy_with(userinfo=b'')}"

    @property
    def name(self) -> str:
        address = self._address.copy_with(userinfo=b"", query=None, fragment=None)
        return f"{self.model} at {address}" if self.model else str(address)

    @property
    def singly(self) -> bool:
        return self._wire.singly

    @contextmanager
    def opened(self, queries: Questionnaire, progress: Progress) -> Iterator[Callable[[Features], Any]]:
        wire = self._wire
        if isinstance(wire, Completions):
            tokenizer = load_tokenizer(located(self.tokenizer), TOKENIZER) if self.tokenizer else None
            wire = Completions(tokens_of(queries, tokenizer, self.template, progress))
        elif self.tokenizer or self.template:
            raise UserError("--tokenizer and --template are for /v1/completions. Leave them out.")
        address = self._address
        if (
            self.headers
            and address.scheme == "http"
            and address.host not in ("localhost", "127.0.0.1", "::1")
        ):
            progress.note(
                "Warning: over http the headers travel unencrypted. Use https if the server has it."
            )
        # No proxy or .netrc from the environment, and no redirect: either would reach another address.
        with httpx.Client(
            headers=self.headers,
            timeout=self.timeout,
            trust_env=False,
            follow_redirects=False,
            verify=address.scheme == "https" and ssl.create_default_context(),
        ) as client:
            try:
                yield self._asker(client, wire, queries.rows, progress)
            except UserError as error:
                raise UserError(self._quotable(str(error))) from None

    @property
    def _address(self) -> httpx.URL:
        try:
            address = httpx.URL(self.url)
        except httpx.InvalidURL:
            address = httpx.URL()
        if address.scheme not in ("http", "https") or not address.host or (address.port or 0) >= 2**16:
            raise UserError("--url is no web address. Give one such as http://localhost:5000/invocations.")
        return address

    @property
    def _wire(self) -> Wire:
        path = self._address.path.rstrip("/")
        return WIRES[self.api or next((name for name in WIRES if WIRES[name].serves(path)), "instances")]

    def _asker(
        self, client: httpx.Client, wire: Wire, queries: Features, progress: Progress
    ) -> Callable[[Features], Any]:
        wire = wire.prepared(self._address.path.rstrip("/"), partial(self._get, client))
        example = _complete_row(queries) if isinstance(queries, pd.DataFrame) else None
        said: set[str] = set()

        def reply_to(rows: Features) -> Any:
            nonlocal wire
            led = example is not None and wire.needs_example(rows)
            sent = pd.concat([example, rows], ignore_index=True) if led else rows
            request, post = (
                wire.request(sent),
                partial(self._post, client, progress, partial(wire.after, rows=sent)),
            )
            try:
                body = list(map(post, request)) if isinstance(request, list) else post(request)
            except _Refused as refusal:
                wire = refusal.dialect
                try:
                    return reply_to(rows)
                except UserError as error:
                    raise UserError(f"{refusal} Then, in another dialect: {error}") from None
            if isinstance(rows, pd.DataFrame) and (caution := wire.caution(rows)) and caution not in said:
                said.add(caution)
                progress.note(caution)
            replies = wire.replies(body, sent)
            return replies[1:] if led and isinstance(replies, list) else replies

        return reply_to

    def _post(
        self, client: httpx.Client, progress: Progress, dialect: Callable[[int, str], Wire | None], body: Body
    ) -> Any:
        body, tries = body | ({"model": self.model} if self.model else {}), 1
        while True:
            try:
                return self._send(client, body, dialect)
            except _Passing as failure:
                wait = max(failure.wait, min(FIRST_WAIT * 2 ** min(tries - 1, 8), 30))
                if wait > LONGEST_WAIT:
                    raise UserError(
                        f"{failure} It asks for a wait of {wait:,.0f} s. Try again then."
                    ) from None
                if tries > self.retries:
                    raise UserError(f"Gave up after {tries} tries. {failure}") from None
                progress.note(self._quotable(f"{failure} Trying again in {wait:.3g} s."))
                time.sleep(wait)
                tries += 1

    def _get(self, client: httpx.Client, path: str) -> Any:
        with suppress(UserError, _Passing):
            return self._send(client, None, lambda *_: None, path)
        return None

    def _send(
        self,
        client: httpx.Client,
        body: Any,
        dialect: Callable[[int, str], Wire | None],
        path: str | None = None,
    ) -> Any:
        """POST the body to the address, or GET another `path` of the same server."""
        server = self._address.netloc.decode()
        method, url = ("POST", self._address) if path is None else ("GET", self._address.copy_with(path=path))
        # Not httpx's own encoding, which refuses NaN.
        sent: dict[str, Any] = (
            {"content": json.dumps(body), "headers": {"Content-Type": "application/json"}} if body else {}
        )
        content, deadline = bytearray(), time.monotonic() + self.timeout
        try:
            with client.stream(method, url, **sent) as response:
                for chunk in response.iter_bytes():
                    content += chunk
                    if len(content) > LARGEST_REPLY:
                        raise UserError(f"{server} sent over {LARGEST_REPLY >> 20} MiB. Lower --batch.")
                    # httpx times each read alone, so a reply that trickles would never end.
                    if time.monotonic() > deadline:
                        raise httpx.ReadTimeout("")
        except httpx.TimeoutException:
            raise _Passing(
                f"{server} timed out after {self.timeout:g} s (see --timeout and --batch)."
            ) from None
        except httpx.RequestError as error:
            raise _Passing(f"The connection to {server} failed: {error}.") from None
        text, status = content.decode(errors="replace"), response.status_code
        answered, said = f"{server} answered {status} {response.reason_phrase}.", " ".join(text.split())
        said = f" It said: {self._quotable(said, 300)}" if said else ""
        if not response.is_success and (other := dialect(status, text)):
            raise _Refused(answered + said, other)
        if status in RETRIED:
            raise _Passing(answered + said, _seconds(response.headers.get("Retry-After", "")))
        if response.is_redirect:
            raise UserError(f"{answered} A redirect is never followed. Give the final address in --url.")
        if not response.is_success:
            remedy = _REMEDIES.get(status, "Check --api, and that the model takes the queries' columns.")
            raise UserError(f"{answered} {remedy}{said}")
        try:
            return json.loads(text)
        except (ValueError, RecursionError):
            raise UserError(f"The reply of {server} is not JSON. Check --url.{said}") from None

    def _quotable(self, text: str, longest: int = _LONGEST_MESSAGE) -> str:
        """Shortened, and without the tokens that a server may have echoed."""
        address = self._address
        login = b64encode(f"{address.username}:{address.password}".encode()).decode() * bool(address.userinfo)
        words = {address.password, login, *address.params.values()}
        words.update(re.findall(r"=([^&]*)", address.query.decode()))
        words.update(word for value in self.headers.values() for word in re.split(r"[\s;,=]+", value))
        for word in sorted(words, key=len, reverse=True):
            for form in (word, json.dumps(word)[1:-1], word.replace("/", r"\/")):
                text = text.replace(form, "[hidden]") if len(word) > 3 else text
        return text if len(text) <= longest else f"{text[:longest]}…"


def _complete_row(rows: pd.DataFrame) -> pd.DataFrame:
    """Each column's first cell that is not missing."""
    firsts = {
        name: cells.iloc[[cells.notna().argmax()]].reset_index(drop=True) for name, cells in rows.items()
    }
    return pd.DataFrame(firsts)


def _seconds(retry_after: str) -> float:
    """The header holds a number of seconds or a date."""
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", retry_after):
        return float(retry_after)
    date = parsedate_tz(retry_after)
    return mktime_tz(date) - time.time() if date and date[0] <= MAXYEAR else 0
