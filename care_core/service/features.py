"""The feature cache: one vector for each content digest and encoder fingerprint."""

from collections.abc import Iterator, Mapping, Sequence

from sqlalchemy import delete, select
from sqlalchemy.dialects import postgresql, sqlite

from care_core.service.database import Database
from care_core.service.models import Feature

_DIGESTS_PER_QUERY = 900


def _parts(digests: Sequence[bytes]) -> Iterator[Sequence[bytes]]:
    return (digests[start : start + _DIGESTS_PER_QUERY] for start in range(0, len(digests), _DIGESTS_PER_QUERY))


def load(db: Database, encoder: bytes, digests: Sequence[bytes]) -> Iterator[tuple[bytes, bytes]]:
    for part in _parts(digests):
        with db.read() as session:
            query = select(Feature.digest, Feature.vector).where(Feature.encoder == encoder, Feature.digest.in_(part))
            yield from session.execute(query).all()


def save(db: Database, encoder: bytes, vectors: Mapping[bytes, bytes]) -> None:
    insert = (sqlite.insert if db.engine.name == "sqlite" else postgresql.insert)(Feature)
    with db.write() as session:
        rows = [{"digest": digest, "encoder": encoder, "vector": vectors[digest]} for digest in sorted(vectors)]
        session.execute(insert.on_conflict_do_nothing(), rows)


def forget(db: Database, digests: Sequence[bytes]) -> None:
    for part in _parts(digests):
        with db.write() as session:
            session.execute(delete(Feature).where(Feature.digest.in_(part)))
