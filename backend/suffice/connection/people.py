"""The lead's decisions about people, who are named as on their server."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from suffice.errors import SufficeError
from suffice.servers.protocol import Project
from suffice.store import Store
from suffice.store.roster import Roster

ANYONE = "anyone"  # in place of the reviewers' names


def identify(names: Iterable[str], accounts: Mapping[str, Sequence[str]]) -> tuple[str, ...]:
    """Return the id of each named person. `accounts` has everything that a person is called, by their id.

    >>> identify(["ann@example.com", "7"], {"3": ["Ann", "Ann@example.com"], "7": ["Bob"]})
    ('3', '7')
    """
    found = []
    for name in filter(None, map(str.strip, names)):
        matches = [key for key, called in accounts.items() if name.casefold() in map(str.casefold, [key, *called])]
        if len(matches) != 1:
            known = ", ".join(sorted(accounts[key][-1] for key in matches or accounts))
            raise SufficeError(
                f"{'Several people are' if matches else 'Nobody is'} called {name!r}. Choose from: {known}."
            )
        found += matches
    return tuple(dict.fromkeys(found))


def decide(
    store: Store,
    project: Project,
    reviewers: str | None = None,
    recheck: Sequence[str] = (),
    leave_out: Sequence[str] = (),
    restore: Sequence[str] = (),
) -> Roster:
    """Change the project's roster, and return it. `reviewers` are names with commas between."""
    roster = Roster.load(store, project.key)
    if reviewers is None and not (recheck or leave_out or restore):
        return roster
    accounts = project.accounts()
    restored = identify(restore, accounts)

    def changed(people: Sequence[str], added: Sequence[str]) -> tuple[str, ...]:
        return tuple(sorted({*people} - {*restored} | {*identify(added, accounts)}))

    roster = replace(roster, rechecked=changed(roster.rechecked, recheck), left_out=changed(roster.left_out, leave_out))
    if reviewers is not None:
        named = [] if reviewers.strip().casefold() == ANYONE else reviewers.split(",")
        roster = replace(roster, reviewers=tuple(sorted(identify(named, accounts))))
    roster.save(store, project.key)
    return roster
