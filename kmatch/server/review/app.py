"""The review page's requests. Each answers with HTML that was escaped here, and with the status."""

import hashlib
from collections.abc import Callable
from importlib import resources
from typing import Any

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp

from kmatch.errors import InputError, one_of
from kmatch.matching.review.explanation import explain_rows
from kmatch.matching.review.label_file import Judgement
from kmatch.matching.review.pages import pair_html
from kmatch.matching.review.rounds import RECENT_LABELS
from kmatch.matching.review.session import AnsweredElsewhereError, Change, ReviewSession
from kmatch.report.pages import render
from kmatch.server.json_api import JsonAnswer, make_app, read_object

Json = dict[str, Any]

_PAGE_SIZE = 25
_MAX_BODY_BYTES = 8_000_000


def review_app(session: ReviewSession) -> ASGIApp:
    """Requests are answered one at a time, on the server's own thread."""
    page = _Page(session)
    shell = render("review.html", view=session.view, tables=page.tables, file=session.file.path)
    script = resources.files(__package__).joinpath("page.js").read_text("utf-8")
    routes = [
        _file("/", shell, "text/html"),
        _file("/page.css", render("review.css"), "text/css"),
        _file("/page.js", script, "text/javascript"),
    ]
    actions = (
        page.status,
        page.pair,
        page.groups,
        page.history,
        page.answer,
        page.split,
        page.join,
    )
    return make_app([*routes, *map(page.route, actions)], _MAX_BODY_BYTES)


def _file(path: str, text: str, media_type: str) -> Route:
    async def send(request: Request) -> Response:
        return Response(text, media_type=media_type)

    return Route(path, send)


class _Page:
    """The page names rows by their numbers, so it also says which `tables` it was made for."""

    def __init__(self, session: ReviewSession) -> None:
        self._session, self._view = session, session.view
        contents = [(table.ids, table.texts) for table in self._view.tables]
        self.tables = hashlib.sha256(ascii(contents).encode()).hexdigest()[:16]

    def route(self, action: Callable[[Json], Json]) -> Route:
        async def respond(request: Request) -> Response:
            body = await read_object(request)
            if body.get("tables") != self.tables:
                raise InputError("The review was started again on other rows. Reload this page.")
            self._session.refresh()
            try:
                return JsonAnswer(action(body) | {"status": self._status()})
            except AnsweredElsewhereError as error:
                return JsonAnswer({"error": str(error)}, 409)

        return Route(f"/{action.__name__}", respond, methods=["POST"])

    def status(self, body: Json) -> Json:
        return {}

    def pair(self, body: Json) -> Json:
        """The pair with the given `ids` or `rows`, or else the next question."""
        if "ids" in body:
            pair = self._view.find_pair(*map(str, _items(body["ids"], 2)))
        elif "rows" in body:
            pair = self._session.pair(*self._rows(_items(body["rows"], 2)))
        elif question := self._session.next_pair():
            pair = question
        else:
            return {"rows": None, "html": ""}
        answer = self._session.file.answers.get(self._session.pair(*pair))
        found = explain_rows(self._view, self._session.rounds.latest.solution, *pair)
        html = pair_html("review_pair.html", found, view=self._view, answer=answer)
        return {"rows": pair, "answer": answer, "html": html}

    def groups(self, body: Json) -> Json:
        """A page of the groups that a `query` finds, or else those that hold the given `rows`."""
        groups, query = self._session.rounds.latest.groups, str(body.get("query", "")).strip()
        rows = self._view.search(query) if query else None
        found = groups.least_sure(rows)
        shown = groups.holding(self._rows(body["rows"])) if "rows" in body else _page(found, body)
        listed = [groups[number] for number in shown]
        html = render(
            "review_groups.html", view=self._view, groups=listed, query=query, found={*(rows or ())}
        )
        return {"html": html, "total": len(found), "size": _PAGE_SIZE}

    def history(self, body: Json) -> Json:
        """A page of the answers, newest first."""
        answers = list(self._session.file.answers.items())[::-1]
        html = render("review_answers.html", view=self._view, answers=_page(answers, body))
        return {"html": html, "total": len(answers), "size": _PAGE_SIZE}

    def answer(self, body: Json) -> Json:
        changes = (_items(each, 4) for each in _items(body.get("changes")))
        return {"undo": self._session.answer(list(map(self._change, changes)))}

    def split(self, body: Json) -> Json:
        (row,) = self._rows([body.get("row")])
        return {"undo": self._session.split(row, self._rows(body.get("rows")))}

    def join(self, body: Json) -> Json:
        groups = self._rows(body.get("rows")), self._rows(body.get("others"))
        return {"undo": self._session.join(*groups)}

    def _status(self) -> Json:
        rounds = self._session.rounds
        # In this order, a round that ends in between is not missed.
        is_learning, latest = rounds.is_learning, rounds.latest
        html = render(
            "review_status.html",
            answers=list(self._session.file.answers.values()),
            round=latest,
            is_learning=is_learning,
            failure=rounds.failure,
            recent=RECENT_LABELS,
            view=self._view,
        )
        return {"round": latest.number, "is_learning": is_learning, "html": html}

    def _change(self, items: list[Any]) -> Change:
        row, other = self._rows(items[:2])
        answer, was = (
            x if x is None else Judgement(one_of("answer", x, [*Judgement])) for x in items[2:]
        )
        return Change(row, other, answer, was)

    def _rows(self, value: Any) -> list[int]:
        if not all(type(row) is int and 0 <= row < len(self._view.ids) for row in _items(value)):
            raise InputError("The request names a row that the tables lack.")
        return value


def _items(value: Any, count: int | None = None) -> list[Any]:
    if not isinstance(value, list) or count not in (None, len(value)):
        raise InputError(f"The request has {value!r:.80} where a list of another form is needed.")
    return value


def _page(items: Any, body: Json) -> Any:
    page = body.get("page", 0)
    if not isinstance(page, int) or page < 0:
        raise InputError("Pages are numbered from 0.")
    return items[page * _PAGE_SIZE :][:_PAGE_SIZE]
