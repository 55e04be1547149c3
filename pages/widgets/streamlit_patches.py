"""Two changes to Streamlit: it keeps a download until that is fetched, and it never calls out."""

import time
from typing import Any

from streamlit import net_util
from streamlit.runtime import media_file_manager

SECONDS_KEPT = 60


def keep_downloads() -> None:
    """Streamlit deletes a file that was made on request once any two scripts have run, in any session.
    Every open page looks for new studies in a script, so with a few readers that is under a second."""
    metadata: Any = getattr(media_file_manager, "MediaFileMetadata", None)
    if metadata is None or hasattr(metadata, "first_swept"):
        return
    mark = metadata.mark_for_delete

    def mark_when_old(file: Any) -> None:
        file.first_swept = file.first_swept or time.monotonic()
        if time.monotonic() - file.first_swept > SECONDS_KEPT:
            mark(file)

    metadata.first_swept, metadata.mark_for_delete = None, mark_when_old


def forbid_address_lookups() -> None:
    """Streamlit asks a public service for this machine's address when it listens on every interface, and
    when a page from another origin tries to connect. No setting turns the second off."""
    for lookup in ("get_external_ip", "get_internal_ip"):
        setattr(net_util, lookup, lambda: None)
