"""Following the team's classes, as they add and rename them while a project is connected."""

import logging
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher

from suffice.schemas import Schema, stored
from suffice.store import Store
from suffice_label_studio.api.remote import RemoteProject
from suffice_label_studio.labeling import tags
from suffice_label_studio.labeling.config import LabelingConfig

log = logging.getLogger(__name__)


@stored("names", "renamed")
@dataclass(frozen=True)
class ClassHistory:
    """The names that a project's classes have had. It outlasts `disconnect`, since exports need it."""

    names: list[str] = field(default_factory=list)  # as they were last seen
    renamed: dict[str, str] = field(default_factory=dict)  # the present name, by an earlier one

    def updated(self, config: LabelingConfig) -> "ClassHistory":
        """Return the history up to that config. A new name in the place of one that is gone renames it."""
        before = self.names or config.copied_classes
        now = config.drawn_classes
        renamed = self.renamed
        for change, start, end, new_start, new_end in SequenceMatcher(None, before, now, autojunk=False).get_opcodes():
            if change == "replace" and end - start == new_end - new_start:
                pairs = zip(before[start:end], now[new_start:new_end], strict=True)
                latest = {old: new for old, new in pairs if old not in config.team_classes and new not in before}
                renamed = {old: latest.get(new, new) for old, new in renamed.items()} | latest
        return ClassHistory(now, {old: new for old, new in renamed.items() if old not in config.team_classes})


SCHEMA = Schema(ClassHistory, "The history of a project's classes")


def read_config(store: Store, project: str, text: str) -> LabelingConfig:
    """Parse a project's labeling config, with the earlier names of its classes."""
    config = LabelingConfig.parse(text)
    return replace(config, renamed=store.record(project, "labels", SCHEMA).updated(config).renamed)


def remember(remote: RemoteProject, text: str) -> None:
    """Note the classes of that config. Do so before Suffice's rows of labels lose the earlier names."""
    earlier = remote.store.record(remote.key, "labels", SCHEMA)
    if (history := earlier.updated(LabelingConfig.parse(text))) != earlier:
        remote.store.save_document(remote.key, "labels", SCHEMA.dump(history))
    for old in history.renamed.keys() - earlier.renamed.keys():
        log.info("The class %r is now called %r, and its earlier answers are read so.", old, history.renamed[old])


def follow(remote: RemoteProject) -> int:
    """Give Suffice's rows of labels the team's present classes, and count the writes."""
    if remote.key not in remote.store.projects():
        return 0
    project = remote.read()
    remember(remote, project["label_config"])
    return remote.update(project, {"label_config": tags.with_present_classes(project["label_config"])})
