"""API keys. Only their hashes are stored: they are long and random, so a fast hash is enough."""

import hashlib
import re
import secrets
from collections.abc import Sequence

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from care_core.errors import ConflictError, InputError, NotFoundError
from care_core.service.db.tables import KINDS, Dataset, Image, Key, Owned, Prompt, Upload, now
from care_core.service.storage import features
from care_core.service.storage.store import Store

REVOKED = b""  # A revoked key's row stays, so that revoking the last one does not open the service to all.


def _digest(secret: str) -> bytes:
    return hashlib.sha256(secret.encode(errors="replace")).digest()


def create(store: Store, name: str, owner: str | None = None) -> str:
    """The new key, which cannot be shown again. Keys with one owner see the same data."""
    if not all(re.fullmatch(r"\w[\w .@+-]{0,99}", text) for text in (name, owner or name)):
        raise InputError("A name is up to 100 letters, digits, spaces and . @ + - _")
    secret = f"care_{secrets.token_urlsafe(32)}"
    with store.db.write() as session:
        if _live(session, name):
            raise ConflictError(f"There is a key named {name!r} already. Revoke it, or choose another name.")
        session.merge(Key(name=name, owner=owner or name, digest=_digest(secret), created_at=now()))
    return secret


def identify(store: Store, secret: str) -> Key | None:
    with store.db.read() as session:
        return session.scalar(select(Key).where(Key.digest == _digest(secret)))


def listed(store: Store) -> Sequence[Key]:
    with store.db.read() as session:
        return session.scalars(select(Key).where(Key.digest != REVOKED).order_by(Key.name)).all()


def revoke(store: Store, name: str) -> None:
    with store.db.write() as session:
        if not (key := _live(session, name)):
            raise NotFoundError(f"There is no key named {name!r}.")
        key.digest = REVOKED


def in_use(store: Store) -> bool:
    """Whether a key has been made since the last `reset`. Every request then needs one."""
    with store.db.read() as session:
        return session.scalar(select(Key.name).limit(1)) is not None


def reset(store: Store) -> None:
    with store.db.write() as session:
        session.execute(delete(Key))


def _live(session: Session, name: str) -> Key | None:
    return session.scalar(select(Key).where(Key.name == name, Key.digest != REVOKED).with_for_update())


def adopt(store: Store, owner: str) -> int:
    """Gives an owner all that was stored with no key, and returns the number of datasets."""
    with store.db.write() as session:
        if not session.scalar(select(Key.name).where(Key.owner == owner, Key.digest != REVOKED)):
            raise NotFoundError(f"No key has the owner {owner!r}.")
        if any(session.scalar(select(m.id).where(m.owner == "", m.status == "running")) for m in KINDS.values()):
            raise ConflictError("Work that was posted with no key is running. Wait for it, or stop the workers.")
        count = len(session.scalars(select(Dataset.id).where(Dataset.owner == "")).all())
        digests = {
            digest
            for model in (Image, Prompt)
            for digest in session.scalars(select(model.digest).join(Dataset).where(Dataset.owner == ""))
        }
        kinds: list[type[Owned]] = [*KINDS.values(), Upload]
        for owned in kinds:
            session.execute(update(owned).where(owned.owner == "").values(owner=owner))
    features.hand_over(store.feature_db, list(digests), owner)
    return count
