"""Files under the allowed folders."""

import errno
import os
import re
from pathlib import Path
from urllib.parse import unquote

from facesift.worker.errors import JobError, OutageError
from facesift.worker.media.decoding import file_error
from facesift.worker.settings.inputs import InputSettings

DISK_ERRORS = {errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EMFILE, errno.ENFILE}
_MOUNT_ERRORS = {errno.ESTALE, errno.ENOTCONN, errno.ETIMEDOUT, errno.EHOSTDOWN}


def path_of(uri: str) -> Path:
    match = re.fullmatch(r"file:(?://(?:localhost)?|(?!//))(/.*)", uri, re.IGNORECASE | re.DOTALL)
    if not match or "\0" in (path := unquote(match[1], errors="surrogateescape")):
        raise JobError("bad_uri", "A file's uri is file:// and then an absolute path.")
    return Path(path)


def open_allowed(uri: str, settings: InputSettings) -> int:
    """Returns a descriptor, which the caller closes."""
    try:
        path = Path(os.path.realpath(path_of(uri)))
    except UnicodeError:
        raise JobError("bad_uri", "The uri is not valid text.") from None
    roots = (Path(os.path.realpath(root.expanduser())) for root in settings.allowed_paths)
    root = next((root for root in roots if path.is_relative_to(root)), None)
    if root is None:
        raise JobError("not_allowed", "The file is outside FACESIFT_ALLOWED_PATHS.")
    try:
        descriptor = os.open(root, os.O_RDONLY | os.O_NONBLOCK)
    except OSError as error:
        raise OutageError(
            f"Cannot open {root}: {error.strerror}. Mount it, or fix FACESIFT_ALLOWED_PATHS."
        ) from None
    # A step at a time, so that a link put in place after the check is not followed.
    for name in path.relative_to(root).parts:
        parent = descriptor
        try:
            descriptor = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=parent)
        except OSError as error:
            if error.errno in DISK_ERRORS | _MOUNT_ERRORS:
                raise OutageError(f"Cannot read under {root}: {error.strerror}.") from None
            raise file_error(error) from None
        finally:
            os.close(parent)
    return descriptor
