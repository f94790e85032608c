"""Write files whole or not at all."""

import os
import uuid
from collections.abc import Mapping
from pathlib import Path

from resp.errors import DataError


def write_files(contents: Mapping[Path, bytes]) -> None:
    """Write each file beside its place, and move them there only once all are complete."""
    drafts: dict[Path, Path] = {}
    try:
        for path, data in contents.items():
            path = path.resolve()
            drafts[path] = path.with_name(f".{uuid.uuid4().hex}.part")
            # A file of applicants that its owner made private stays private.
            drafts[path].touch(path.stat().st_mode & 0o777 if path.exists() else 0o666)
            with drafts[path].open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
        for path, draft in drafts.items():
            draft.replace(path)
    except OSError as error:
        raise DataError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)
