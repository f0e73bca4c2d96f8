"""The app's routes. A request names a window by its recording's id and its start, never by a path."""

from dataclasses import asdict
from datetime import datetime
from importlib.resources import files
from typing import Annotated

from fastapi import BackgroundTasks, Body, Depends, FastAPI, HTTPException, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse
from pydantic import BaseModel, Field

from woodnote.annotations.store import State
from woodnote.errors import RecordingError, WoodnoteError, with_flags
from woodnote.recordings.discovery import storable
from woodnote.reporting.pages import asset
from woodnote.results.selection import Selection
from woodnote.reviewing import listening, views
from woodnote.reviewing.queues import Queue, next_rows
from woodnote.reviewing.same_origin import guard
from woodnote.reviewing.session import NotAnalysedError, Session
from woodnote.reviewing.views import Json
from woodnote.stats.checks import USUAL_WIDTH

# Not from `mimetypes`: the Windows registry often calls JavaScript plain text, which browsers refuse to run.
_MEDIA_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript"}
_Row = Annotated[int, Field(ge=0, lt=2**32)]
_Name = Annotated[str, Field(max_length=200)]


class WindowName(BaseModel):
    recording: _Name
    start_s: float


class QueueRequest(BaseModel):
    queue: Queue
    label: _Name
    reviewer: _Name = ""
    site: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    min_score: float | None = None
    max_score: float | None = None
    like: WindowName | None = None
    shown: set[_Row] = set()


class DecisionRequest(WindowName):
    states: dict[_Name, State] = Field(min_length=1, max_length=1000)
    reviewer: _Name
    sampled: _Name | None = None
    settles: bool = False


def create_app(session: Session) -> FastAPI:
    def check_survey(survey: str | None = None) -> None:
        """A tab can outlive its server, and another may have taken the port."""
        if survey not in (None, session.survey):
            name = storable(str(session.results.path))
            raise HTTPException(
                409, f"This page is of another review. Woodnote now serves {name}: reload to see that."
            )

    app = FastAPI(openapi_url=None, dependencies=[Depends(check_survey)])
    app.middleware("http")(guard)
    _add_errors(app)
    _add_page(app, session)
    _add_listening(app, session)
    _add_labelling(app, session)
    return app


def _add_errors(app: FastAPI) -> None:
    @app.exception_handler(WoodnoteError)
    def explain(request: Request, error: WoodnoteError) -> JSONResponse:
        status = 404 if isinstance(error, NotAnalysedError | RecordingError) else 400
        return JSONResponse({"detail": storable(with_flags(str(error)))}, status)

    @app.exception_handler(RequestValidationError)
    def explain_field(request: Request, error: RequestValidationError) -> JSONResponse:
        first = error.errors()[0]
        return JSONResponse({"detail": f"{first['loc'][-1]!a}: {first['msg']}."}, 422)


def _add_page(app: FastAPI, session: Session) -> None:
    assets = {item.name: item.read_bytes() for item in (files("woodnote.reviewing") / "assets").iterdir()}
    assets["woodnote.css"] = asset("woodnote.css").encode("utf-8")

    @app.get("/")
    def page() -> Response:
        return HTMLResponse(assets["index.html"])

    @app.get("/assets/{name}")
    def page_asset(name: str) -> Response:
        if name not in assets:
            return Response(status_code=404)
        return Response(assets[name], media_type=_MEDIA_TYPES[name.rpartition(".")[2]])

    @app.get("/report")
    def report() -> Response:
        # The report's own scripts are inline, which the app's policy would stop.
        policy = {"Content-Security-Policy": "frame-ancestors 'none'; connect-src data: blob:"}
        return HTMLResponse(session.folder.report().read_bytes(), headers=policy)

    @app.get("/api/overview")
    def overview(reviewer: _Name | None = None) -> Json:
        return views.overview(session, reviewer)

    @app.get("/api/fit")
    def fit() -> Json:
        return views.fit(session)

    @app.get("/api/heatmap")
    def heatmap(label: str, site: str | None = None) -> Json:
        return views.heatmap(session, label, site)

    @app.post("/api/queue")
    def queue(asked: QueueRequest) -> Json:
        selection = Selection(**asked.model_dump(exclude={"queue", "label", "reviewer", "like", "shown"}))
        like = session.window(asked.like.recording, asked.like.start_s) if asked.like else None
        rows, count = next_rows(session, asked.queue, asked.label, selection, like=like, shown=asked.shown)
        return {"windows": views.entries(session, rows, asked.label, asked.reviewer), "count": count}


def _add_listening(app: FastAPI, session: Session) -> None:
    @app.get("/api/window")
    def window(recording: str, start_s: float, reviewer: str = "") -> Json:
        return views.detail(session, session.window(recording, start_s), reviewer)

    @app.get("/api/audio")
    def audio(recording: str, start_s: float) -> Response:
        wav, gain_db = listening.audible(listening.read_excerpt(session, session.window(recording, start_s)))
        return Response(wav, media_type="audio/wav", headers={"X-Gain-Db": f"{gain_db:+.0f}"})

    @app.get("/api/spectrogram")
    def spectrogram(
        recording: str,
        start_s: float,
        top_hz: Annotated[int, Query(ge=1000, le=listening.TOP_HZ)] = listening.TOP_HZ,
    ) -> Response:
        excerpt = listening.read_excerpt(session, session.window(recording, start_s))
        return Response(listening.spectrogram_png(excerpt, top_hz), media_type="image/png")


def _add_labelling(app: FastAPI, session: Session) -> None:
    @app.get("/api/spelling")
    def spelling(name: str) -> Json:
        return {"label": session.spell(name)}

    # The page takes a refusal to mean that nothing was saved, so nothing that can fail follows a write.
    @app.post("/api/decisions")
    def decide(asked: DecisionRequest) -> Json:
        window = session.window(asked.recording, asked.start_s)
        ids = session.decide(
            window, asked.states, asked.reviewer, sampled=asked.sampled, settles=asked.settles
        )
        return {"ids": ids}

    @app.post("/api/undo")
    def undo(ids: Annotated[list[_Row], Body(embed=True, max_length=1000)]) -> Json:
        session.store.undo(ids)
        return {}

    @app.get("/api/check")
    def check(label: str, width: Annotated[float, Query(gt=0, le=1)] = USUAL_WIDTH) -> Json:
        return asdict(session.check(label, width))

    @app.post("/api/threshold")
    def threshold(
        label: Annotated[str, Body()], threshold: Annotated[float, Body()], later: BackgroundTasks
    ) -> Json:
        session.folder.apply_threshold(label, threshold)
        later.add_task(session.folder.refresh_report)
        return {}
