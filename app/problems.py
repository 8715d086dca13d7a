"""Every error as an RFC 9457 problem document."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from sqlalchemy.exc import DataError, IntegrityError
from starlette.exceptions import HTTPException

from care_core.errors import CareError
from care_core.schemas.options import explain
from care_core.schemas.resources import ProblemDetails
from care_core.service import failures

MEDIA_TYPE = "application/problem+json"
DOCUMENTED: dict[int | str, dict[str, Any]] = {
    "4XX": {
        "description": "A problem document",
        "content": {MEDIA_TYPE: {"schema": ProblemDetails.model_json_schema()}},
    }
}


def problem(status: int, detail: str, headers: Mapping[str, str] | None = None) -> JSONResponse:
    printable = detail.encode(errors="backslashreplace").decode()
    body = ProblemDetails(title=HTTPStatus(status).phrase, status=status, detail=printable)
    return JSONResponse(body.model_dump(), status, headers, MEDIA_TYPE)


def unexpected(error: Exception) -> JSONResponse:
    if failures.disk_is_full(error):
        return problem(507, failures.FULL.format("server"))
    if failures.is_outage(error):
        return problem(503, failures.AWAY, {"Retry-After": "1"})
    return problem(500, str(error) if isinstance(error, CareError) else "The server failed. Its log has the details.")


def install(app: FastAPI) -> None:
    @app.exception_handler(CareError)
    def ours(_: Request, error: CareError) -> JSONResponse:
        if error.status >= 500:
            raise error  # To be logged with its cause.
        return problem(error.status, str(error))

    @app.exception_handler(HTTPException)
    def http(_: Request, error: HTTPException) -> JSONResponse:
        return problem(error.status_code, error.detail, error.headers)

    @app.exception_handler(RequestValidationError)
    def invalid(_: Request, error: RequestValidationError) -> JSONResponse:
        if isinstance(error.body, bytes):
            return problem(415, "Send the body as JSON, with the header Content-Type: application/json.")
        return problem(422, explain(error.errors()))

    @app.exception_handler(DataError)
    def unstorable(_: Request, error: DataError) -> JSONResponse:
        return problem(422, "The request holds a value that the database cannot, such as a NUL character.")

    @app.exception_handler(IntegrityError)
    def raced(_: Request, error: IntegrityError) -> JSONResponse:
        return problem(409, "Another request made or deleted the same thing at the same time. Try again.")
