"""The store's format: an append-only list of named steps, recorded in the file."""

from pathlib import Path

from dreamlab.errors import StoreError
from dreamlab.store.session import Session

SQL = Path(__file__).with_name("sql")

# Each is a file in `sql/`. Never edit one that was released: add another. The views are made
# anew after every migration, so a change to `views.sql` needs a step here too.
MIGRATIONS = ("001_tables", "002_probes")


def tables(db: Session) -> list[str]:
    return db.column(
        "select schema_name || '.' || table_name from duckdb_tables() where database_name = 'lab'"
    )


def pending(db: Session, file: Path) -> list[str]:
    """The steps still to take. Refuses a file that a newer dreamlab has written."""
    if "store.migrations" not in tables(db):
        raise StoreError(f"{file} is a DuckDB file, but not dreamlab's. Move it away.")
    done = db.column("select name from store.migrations")
    if unknown := sorted(set(done) - set(MIGRATIONS)):
        raise StoreError(
            f"{file} was written by a newer dreamlab (format {unknown[-1]}). Upgrade dreamlab."
        )
    return [name for name in MIGRATIONS if name not in done]


def migrate(db: Session, file: Path) -> None:
    for name in pending(db, file) if tables(db) else MIGRATIONS:
        db.run((SQL / f"{name}.sql").read_text("utf-8"))
        db.insert("migrations", name=name)
    db.run((SQL / "views.sql").read_text("utf-8"))


def read_all(db: Session) -> None:
    """Raises on damage. DuckDB checks a block only when it reads it."""
    for table in tables(db):
        db.rows(f"select max(hash(columns(*))) from {table}")
