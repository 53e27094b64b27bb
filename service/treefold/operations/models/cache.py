"""What one process remembers so that a prediction needs neither the database nor the disk."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

from treefold.store.model_refs import Version

if TYPE_CHECKING:
    from treefold.learning.model.model import Model

_MOST_REFS = 4096


class Served(NamedTuple):
    version: Version
    model: "Model"


class ModelCache:
    """Holds the models used last within `budget` bytes, and can remember what each ref means."""

    def __init__(
        self,
        budget: int,
        look_up: Callable[[str], Version],
        refs_to: Callable[[Collection[str]], dict[str, str]],
        read: Callable[[str], "Model"],
    ) -> None:
        """`refs_to` maps every ref that now leads to one of the given ids to that id."""
        self._budget, self._look_up, self._refs_to, self._read = budget, look_up, refs_to, read
        self._lock = threading.Lock()  # Never held during input or output.
        self._versions: dict[str, Version] = {}
        self._n_changes = 0
        self._models: OrderedDict[str, Model] = OrderedDict()
        self._loading: dict[str, Future[Model]] = {}
        self._remembers_refs = False
        self.n_bytes = 0

    @contextmanager
    def remembering_refs(self) -> Iterator[None]:
        """Whoever asks for this must call `forget_what_changed` often, for other processes' changes."""
        self._remembers_refs = True
        try:
            yield
        finally:
            with self._lock:
                self._remembers_refs, self._versions = False, {}

    def peek(self, ref: str) -> Served | None:
        """The model if it is at hand. This never waits."""
        with self._lock:
            version = self._versions.get(ref)
            if version is None or version.id not in self._models:
                return None
            self._models.move_to_end(version.id)
            return Served(version, self._models[version.id])

    def resolve(self, ref: str) -> Version:
        if version := self._versions.get(ref):
            return version
        n_changes = self._n_changes
        version = self._look_up(ref)
        with self._lock:
            # An answer that a change overtook is right for this request, but not for later ones.
            if self._remembers_refs and n_changes == self._n_changes:
                self._versions[ref] = version
                if len(self._versions) > _MOST_REFS:
                    del self._versions[next(iter(self._versions))]
        return version

    def open(self, ref: str) -> Served:
        version = self.resolve(ref)
        try:
            return Served(version, self._load(version.id))
        except FileNotFoundError:  # Another process has just moved the alias and deleted the model.
            self.forget(version.name)
            version = self.resolve(ref)
            return Served(version, self._load(version.id))

    def forget(self, name: str, deleted_id: str | None = None) -> None:
        """Call once a change to the versions or aliases of `name` is committed."""
        with self._lock:
            self._n_changes += 1
            self._versions = {ref: old for ref, old in self._versions.items() if old.name != name}
            if deleted_id:
                self._drop(deleted_id)

    def _load(self, model_id: str) -> "Model":
        """Requests that arrive together share one reading of the file."""
        mine: Future[Model] = Future()
        with self._lock:
            if model_id in self._models:
                self._models.move_to_end(model_id)
                return self._models[model_id]
            loading = self._loading.setdefault(model_id, mine)
        if loading is mine:
            try:
                model = self._read(model_id)
                self._keep(model_id, model)
                mine.set_result(model)
            except Exception as error:
                mine.set_exception(error)
            finally:
                del self._loading[model_id]
        return loading.result()

    def _keep(self, model_id: str, model: "Model") -> None:
        if model.n_bytes <= self._budget:
            with self._lock:
                while self.n_bytes + model.n_bytes > self._budget:
                    self._drop(next(iter(self._models)))
                self._models[model_id] = model
                self.n_bytes += model.n_bytes

    def _drop(self, model_id: str) -> None:
        if model := self._models.pop(model_id, None):
            self.n_bytes -= model.n_bytes

    def forget_what_changed(self) -> None:
        with self._lock:
            versions, loaded = dict(self._versions), set(self._models)
        if not versions and not loaded:
            return
        meanings = self._refs_to(loaded.union(version.id for version in versions.values()))
        with self._lock:
            for ref, version in versions.items():
                if meanings.get(ref) != version.id:
                    self._versions.pop(ref, None)
            for model_id in loaded.difference(meanings):
                self._drop(model_id)
