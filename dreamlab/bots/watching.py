"""Long work holds its histories in memory, and must stop sending one that gets deleted."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from dreamlab.errors import CancelledError
from dreamlab.models.cache import reply_file
from dreamlab.models.dispatch import Dispatcher
from dreamlab.models.steps import Job
from dreamlab.store import erasure, owners
from dreamlab.store.runtime import Runtime
from dreamlab.store.session import Session


class DeletionWatch:
    """`held` has the ids of the conversations that the work holds, for each owner."""

    def __init__(self, runtime: Runtime, held: Mapping[int, Iterable[int]]) -> None:
        self._runtime = runtime
        self._held = {owner_id: set(ids) for owner_id, ids in held.items()}
        self._seen = b""

    def affected(self, db: Session) -> set[int]:
        """The owners that have since been deleted, or lost a conversation."""
        gone = erasure.deleted_among(db, set[int]().union(*self._held.values()))
        losers = {owner_id for owner_id, ids in self._held.items() if ids & gone}
        return losers | (self._held.keys() - owners.names(db))

    def run(
        self,
        dispatcher: Dispatcher,
        jobs: Sequence[Job],
        meanwhile: Callable[[], object] = lambda: None,
    ) -> None:
        """As `dispatcher.run`, but a deletion cancels it."""

        def watch() -> None:
            meanwhile()
            self._stop_if_deleted(jobs)

        self._stop_if_deleted(jobs)
        try:
            dispatcher.run(jobs, watch)
        finally:
            self._stop_if_deleted(jobs)

    def _stop_if_deleted(self, jobs: Sequence[Job]) -> None:
        store = self._runtime.store
        if self._seen == (state := store.state()):
            return
        with store.read() as db:
            affected = self.affected(db)
        if not affected:
            self._seen = state
            return
        # Replies that were under way would bring the cache back.
        files = {reply_file(self._runtime.workspace.home, owner_id) for owner_id in affected}
        for job in jobs:
            if job.replies.path in files:
                job.replies.discard()
        raise CancelledError(
            "Some of the history that it had read has been deleted. Start it anew."
        )
