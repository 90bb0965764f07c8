"""Finding the models that a project's settings name, and sharing their heavy parts between projects."""

import logging
import threading
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, NoReturn, cast

from cachetools import LRUCache

from suffice.errors import SufficeError
from suffice.forecast.forecaster import Forecaster
from suffice.forecast.manifest import SHIPPED, ModelFiles, folder_stamps
from suffice.forecast.model_set import ModelSet, Networks
from suffice.forecast.published import backbone_fingerprint
from suffice.runtime.cache import SharedCache
from suffice.runtime.threads import GPU_THREADS
from suffice.segment.engines import Engine, engine_key, find_spec, tuned
from suffice.segment.fingerprints import FileStamp, short_digest
from suffice.segment.sam.variants import TINY
from suffice.segment.tuning import Tuning, read_tunings
from suffice.settings import SAM_SIZE, Settings
from suffice.store import Store

if TYPE_CHECKING:
    from suffice.forecast.backbone import Backbone
    from suffice.segment.sam.engine import Sam2
    from suffice.segment.sam.network import SamNetwork

log = logging.getLogger(__name__)

# How many of each are kept, the least recently used going first. A model set holds on to the parts that it has loaded.
MODEL_SETS = 16
FOLDERS = 64
ENGINES = 4
BACKBONES = 2


class _KnownFolder(NamedTuple):
    """A folder of models that has been read before."""

    stamps: list[FileStamp]  # of its files, when it was last read
    files: ModelFiles  # from the last time that it was whole


class ModelLibrary:
    """Hands out model sets. It looks at their files' stamps each time, so models can be replaced while it runs."""

    def __init__(self, store: Callable[[], Store]) -> None:
        self._store = store
        self._find_spec = cache(find_spec)  # searching the entry points takes milliseconds
        self._folders: LRUCache[Path, _KnownFolder] = LRUCache(FOLDERS)
        self._folders_lock = threading.Lock()
        self._sets: SharedCache[ModelSet] = SharedCache(MODEL_SETS)
        self._engines: SharedCache[Engine] = SharedCache(ENGINES)
        self._backbones: SharedCache[Backbone] = SharedCache(BACKBONES)
        self._forecast_slots = threading.Semaphore(GPU_THREADS)  # for all projects together

    def models(self, settings: Settings) -> ModelSet:
        """Return the models that the settings name, as their files are now. Nothing heavy is loaded yet."""
        spec = self._find_spec(settings.engine)
        try:
            files = self._read_folder(settings.models or SHIPPED)
        except SufficeError as error:
            return self._without_forecasts(settings, str(error))
        tuning = files.tunings.get(settings.engine, Tuning())
        weights = spec.fingerprint(settings)
        backbone = "+".join(filter(None, [backbone_fingerprint(settings), *settings.changed("device", "precision")]))
        key = engine_key(settings.engine, spec.version, weights, tuning)

        def assemble() -> ModelSet:
            load_engine = cache(lambda: tuned(self._engine(settings, weights), tuning))
            forecaster = Forecaster(
                files=files,
                version=short_digest(f"{files.version}/{backbone}".encode()) if backbone else files.version,
                engine_name=settings.engine,
                engine_key=key,
                stand_in=spec.forecasts_like,
                load_engine=load_engine,
                load_backbone=partial(self._backbone, settings),
                store=self._store,
                slots=self._forecast_slots,
            )
            return ModelSet(lambda: forecaster, key, load_engine, self._networks(settings))

        return self._sets.get((files.folder, files.version, key, settings.sam2, settings.backbone, backbone), assemble)

    def _without_forecasts(self, settings: Settings, reason: str) -> ModelSet:
        """Return a set that makes masks, and gives the reason when it is asked for a forecast."""

        def refuse() -> NoReturn:
            raise SufficeError(reason)

        spec = self._find_spec(settings.engine)
        tuning = read_tunings(settings.models).get(settings.engine, Tuning())
        weights = spec.fingerprint(settings)
        key = engine_key(settings.engine, spec.version, weights, tuning)
        load_engine = cache(lambda: tuned(self._engine(settings, weights), tuning))
        return ModelSet(refuse, key, load_engine, self._networks(settings))

    def _networks(self, settings: Settings) -> Networks:
        """Return the pretrained networks. A project on `sam2` shares that one, and its embeddings, with its engine."""
        for_sam = settings.model_copy(update={"engine": "sam2", "sam_size": SAM_SIZE})
        backbone, sam = backbone_fingerprint(settings), TINY.fingerprint(settings)

        @cache
        def load_sam() -> "SamNetwork":
            return cast("Sam2", self._engine(for_sam, self._find_spec("sam2").fingerprint(for_sam))).network

        return Networks(f"{backbone}/{sam}" if backbone or sam else "", partial(self._backbone, settings), load_sam)

    def _read_folder(self, folder: Path) -> ModelFiles:
        """Return a folder's models, which are read again only if they have changed.

        If a folder that was whole is now damaged or half copied, warn once and return what it last held.
        """
        stamps = folder_stamps(folder)
        with self._folders_lock:
            known = self._folders.get(folder)
            if known and known.stamps == stamps:
                return known.files
            try:
                files = ModelFiles.read(folder)
            except SufficeError as error:
                if known is None:
                    raise
                files = known.files
                log.warning("%s Version %s stays in use meanwhile.", error, files.version)
            self._folders[folder] = _KnownFolder(stamps, files)
            return files

    def _engine(self, settings: Settings, weights: str) -> Engine:
        """Return the engine whose fingerprint is `weights`. All projects that have those weights share it."""
        spec = self._find_spec(settings.engine)

        def build() -> Engine:
            engine = spec.build(settings)
            if spec.fingerprint(settings) != weights:  # its results would be stored under the old weights' key
                raise SufficeError(f"The weights of {settings.engine} were replaced while in use. Try again.")
            return engine

        return self._engines.get((settings.engine, weights, settings.sam2), build)

    def _backbone(self, settings: Settings) -> "Backbone":
        from suffice.forecast.backbone import Backbone

        key = settings.backbone, backbone_fingerprint(settings), settings.device, settings.precision
        return self._backbones.get(key, lambda: Backbone(settings))
