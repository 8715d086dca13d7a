from fastapi import APIRouter
from fastapi.responses import RedirectResponse

router = APIRouter(tags=["service"])


@router.get("/healthz")
async def health() -> dict[str, str]:
    """200 once requests are served."""
    return {"status": "ok"}


@router.get("/", include_in_schema=False)
async def home() -> RedirectResponse:
    return RedirectResponse("docs")
