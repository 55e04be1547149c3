"""What the comparison of methods adds to an audit, and how that grows with the number of secrets.

python -m benchmarks.comparison [--secrets 1400 196000]
"""

import argparse
import time

from threadpoolctl import threadpool_limits

from benchmarks.audit_scale import generated_cube
from engine.audit.comparison.tables import comparison_tables
from engine.audit.protocols import draw_orders, plans
from engine.audit.tables import audit
from engine.study.audit import AuditSettings

AUDITED_UP_TO = 20_000


def measure(secrets: int) -> str:
    """In processor seconds, which other work on the machine disturbs least."""
    cube, settings = generated_cube(secrets), AuditSettings()
    orders, _ = draw_orders(cube, settings, 0)
    started = time.process_time()
    comparison_tables(cube, cube.at("ga", 0.9), plans(cube, orders, settings.max_budget), settings, 0)
    compared = time.process_time() - started
    line = f"{secrets:>7,} secrets: comparison {compared:.2f} s"
    if secrets > AUDITED_UP_TO:
        return line
    started = time.process_time()
    audit(cube, settings, 0, orders)
    return f"{line}, {compared / (time.process_time() - started):.1%} of the audit's time"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--secrets", type=int, nargs="+", default=[1_400, 196_000])
    with threadpool_limits(1):
        for secrets in parser.parse_args().secrets:
            print(measure(secrets), flush=True)


if __name__ == "__main__":
    main()
