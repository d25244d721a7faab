"""Following the project's documents and commits where they are."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any

from goldenfish.commands.base import Commands, as_list, command, require_text

if TYPE_CHECKING:
    from goldenfish.upkeep.following import Following

_Path = str | os.PathLike[str]


class FollowCommands(Commands):
    @command
    def follow(
        self,
        *paths: Annotated[_Path, "A file or folder. With none, the project's usual documents.", "[PATH]"],
        no_commits: Annotated[bool, "Leave out the commit messages."] = False,
        dry_run: Annotated[bool, "Show what would be followed, and change nothing."] = False,
    ) -> "Following":
        """Search the project's documents and commits where they are.

        Nothing is copied, so an edit, a rename or a checkout shows in the next command.
        """
        from goldenfish.upkeep.following import follow

        return follow(self._tank().store, _texts(paths), no_commits=no_commits, dry_run=dry_run)

    @command
    def unfollow(
        self,
        *paths: Annotated[_Path, "A followed file or folder, or one inside it.", "[PATH]"],
        commits: Annotated[bool, "Stop following the commit messages."] = False,
        dry_run: Annotated[bool, "Show what would still be followed, and change nothing."] = False,
    ) -> "Following":
        """Stop following some documents, or the commits."""
        from goldenfish.upkeep.following import unfollow

        return unfollow(self._tank().store, _texts(paths), commits=commits, dry_run=dry_run)


def _texts(given: Sequence[Any]) -> list[str]:
    """A program may also pass its paths as one list, as it does to `import_file`."""
    paths = [path for each in given for path in as_list(each)]
    require_text(path=paths)
    return paths
