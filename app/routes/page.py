"""The web page. Its files hold no data, so they need no key."""

from pathlib import Path
from typing import Literal

from fastapi import APIRouter, Request, Response
from fastapi.staticfiles import StaticFiles

from care_core.reports import html

router = APIRouter(include_in_schema=False)

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
)
HEADERS = {"Content-Security-Policy": POLICY, "X-Content-Type-Options": "nosniff", "Cache-Control": "no-cache"}
FOLDERS = {
    "page": StaticFiles(directory=Path(__file__).parents[1] / "web"),
    "report": StaticFiles(directory=html.ASSETS),
}


@router.get("/")
async def get_page(request: Request) -> Response:
    return await get_asset(request, "page", "index.html")


@router.get("/assets/{folder}/{path:path}")
async def get_asset(request: Request, folder: Literal["page", "report"], path: str) -> Response:
    response = await FOLDERS[folder].get_response(path, request.scope)
    response.headers.update(HEADERS)
    return response
