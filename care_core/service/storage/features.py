"""The feature cache: one vector for each owner, content digest and encoder fingerprint."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from sqlalchemy import delete, select

from care_core.service.db.database import Database, in_parts, insert_new
from care_core.service.db.tables import Feature


def _own(owner: str | None, digest: bytes) -> bytes:
    """With a shared cache, a job's speed would tell one owner which images another holds."""
    return hashlib.sha256(digest + owner.encode()).digest() if owner else digest


def _keys(db: Database, digests: Sequence[bytes]) -> Iterator[dict[bytes, bytes]]:
    return ({_own(db.owner, digest): digest for digest in part} for part in in_parts(digests))


def load(db: Database, encoder: bytes, digests: Sequence[bytes]) -> Iterator[tuple[bytes, bytes]]:
    for keys in _keys(db, digests):
        with db.read() as session:
            query = select(Feature.digest, Feature.vector).where(Feature.encoder == encoder, Feature.digest.in_(keys))
            yield from [(keys[key], vector) for key, vector in session.execute(query)]


def known(db: Database, encoder: bytes, digests: Sequence[bytes]) -> Iterator[bytes]:
    for keys in _keys(db, digests):
        with db.read() as session:
            query = select(Feature.digest).where(Feature.encoder == encoder, Feature.digest.in_(keys))
            yield from [keys[key] for key in session.scalars(query)]


def save(db: Database, encoder: bytes, vectors: Mapping[bytes, bytes]) -> None:
    rows = sorted((_own(db.owner, digest), vector) for digest, vector in vectors.items())  # One order, so no deadlock.
    with db.write() as session:
        insert_new(session, Feature, [{"digest": key, "encoder": encoder, "vector": vector} for key, vector in rows])


def forget(db: Database, digests: Sequence[bytes]) -> None:
    for keys in _keys(db, digests):
        with db.write() as session:
            session.execute(delete(Feature).where(Feature.digest.in_(keys)))


def keep_only(db: Database, held: Iterable[Sequence[Any]]) -> int:
    """Removes every vector but those of each owner and digest in `held`, and counts them."""
    with db.read() as session:
        keys = session.scalars(select(Feature.digest)).all()
    unused = set(keys).difference(_own(owner, digest) for owner, digest in held)
    forget(db.owned_by(""), list(unused))  # These are keys already.
    return sum(key in unused for key in keys)


def hand_over(db: Database, digests: Sequence[bytes], owner: str) -> None:
    for keys in _keys(db, digests):
        with db.write() as session:
            moved = delete(Feature).where(Feature.digest.in_(keys)).returning(*Feature.__table__.c)
            rows = session.execute(moved).mappings().all()
            insert_new(session, Feature, [{**row, "digest": _own(owner, keys[row["digest"]])} for row in rows])
