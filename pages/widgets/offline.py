"""Keep Streamlit from calling out."""

from streamlit import net_util


def forbid_address_lookups() -> None:
    """Streamlit asks a public service for this machine's address when it listens on every interface, and
    when a page from another origin tries to connect. No setting turns the second off."""
    for lookup in ("get_external_ip", "get_internal_ip"):
        setattr(net_util, lookup, lambda: None)
