"""Signing in, for the page: images, downloads and events cannot carry a header."""

from fastapi import APIRouter, Request, Response

from app.dependencies import KeyDep, StoreDep
from app.middleware.access import COOKIE, secret_of
from care_core.schemas.resources import Account
from care_core.service.accounts import quotas
from care_core.service.jobs import webhooks

router = APIRouter(prefix="/v1/session", tags=["service"])

SESSION_SECONDS = 14 * 24 * 3600


@router.get("")
def get_account(key: KeyDep, store: StoreDep) -> Account:
    """The key's name, and how much of its owner's quota is used."""
    with store.db.read() as session:
        stored = quotas.stored_bytes(session)
    most = store.settings.max_stored_bytes if key else None
    secret = webhooks.secret_of(store.settings, key.owner if key else "")
    return Account(name=key.name if key else None, stored_bytes=stored, max_stored_bytes=most, webhook_secret=secret)


@router.post("")
def sign_in(request: Request, response: Response, key: KeyDep, store: StoreDep) -> Account:
    """Puts the request's key in a cookie that scripts cannot read, and that other sites cannot send."""
    if key and (secret := secret_of(request)):
        secure = request.url.scheme == "https" or request.headers.get("origin", "").startswith("https:")
        response.set_cookie(COOKIE, secret, SESSION_SECONDS, secure=secure, httponly=True, samesite="strict")
    return get_account(key, store)


@router.delete("", status_code=204)
async def sign_out(response: Response) -> None:
    """Removes the cookie."""
    response.delete_cookie(COOKIE)
