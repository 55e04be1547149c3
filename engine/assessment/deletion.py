"""How much more it would take to settle a deletion check or a canary audit."""

from ..verdict.canaries.create import Made
from ..verdict.check.check import REFERENCES, Check, Finding
from ..verdict.check.pooling import requests_to_narrow


def to_settle(found: Finding, check: Check) -> tuple[int | None, int | None]:
    """The number of like requests to pool, and of references to fit, where either would probably do."""
    if found.remaining is None or found.remaining_high is None:
        return None, None
    reach = found.remaining_high - found.remaining
    near = check.references < 2 * REFERENCES and found.remaining + 0.9 * reach < check.tolerance
    # An honest owner is cleared 85% of the time once the interval reaches 0.6 of the tolerance.
    return requests_to_narrow(0.6 * check.tolerance / reach), 2 * REFERENCES if near else None


def pairs_wanting(made: Made) -> int | None:
    """The advised number, if far fewer were made. It has a margin, and differs between rehearsals."""
    advised = made.forecasts[0].to_clear if made.forecasts else None
    return advised if advised and len(made.coins.pairs) < 2 * advised / 3 else None
