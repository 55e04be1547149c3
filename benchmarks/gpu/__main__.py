"""Test and measure this machine's GPU in under 9 minutes, and write one table to send back.

Each step is a process with a time limit, so a crash or a hang costs only its own rows. This file needs no
library, so that it can say which are missing.
"""

import argparse
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

ROOT = Path(__file__).parents[2]
ENGINE = ("torch", "numpy", "scipy", "pandas", "pydantic", "psutil", "safetensors", "sklearn")
ROW = "row\t"
"""How a step marks a line of its output as two cells of the table."""
GPU_TESTS = ("tests/models/training/test_fast_paths.py", "tests/models/test_placement.py")


@dataclass(frozen=True)
class Step:
    name: str
    seconds: float
    """The most that it may take."""
    arguments: Sequence[str]
    """For Python."""
    needs: Sequence[str] = ENGINE


def steps(options: argparse.Namespace) -> list[Step]:
    """The most useful first, since the last ones may find no time left."""
    flags = ["--rehearse"] * options.rehearse + ["--whole"] * options.whole
    flags += ["--cifar10", str(options.cifar10.absolute())] if options.cifar10 else []

    def measure(name: str, seconds: float, *needs: str) -> Step:
        return Step(name, seconds, ["-m", "benchmarks.gpu.measure", name, *flags], (*ENGINE, *needs))

    chosen = ["-k", "refuses_what_cuda"] if options.rehearse else ["-m", "gpu"]
    # The tests' top conftest.py loads the command line, which these don't need.
    tests = ["-m", "pytest", "-v", "-rfE", "--tb=short", "--confcutdir=tests/models", *chosen, *GPU_TESTS]
    return [
        Step("machine", 40, ["-m", "benchmarks.gpu.machine"], ["torch"]),
        measure("mlp-fused", 60),
        measure("resnet-compiled", 120, "torchvision"),
        Step("tests", 120, tests, (*ENGINE, "pytest")),
        measure("quick", 60),
        measure("purchase100", 90),
        measure("cifar10", 180, "torchvision"),
        Step("language", 60, ["-m", "benchmarks.gpu.language", *flags], (*ENGINE, "transformers", "peft")),
        measure("mlp-batched", 45),
        measure("resnet-graphs", 45, "torchvision"),
    ]


def run(step: Step, seconds: float, log: Path) -> list[tuple[str, str]]:
    """The step's rows, which end with how it went. Its whole output is added to `log` as it comes."""
    if missing := [name for name in step.needs if find_spec(name) is None]:
        return [("not run", f"it needs {', '.join(missing)}")]
    if seconds < min(10, step.seconds):
        return [("not run", f"no time was left; use --only {step.name}")]
    started = time.monotonic()
    with log.open("ab") as file:
        start = file.tell() + file.write(f"\n== {step.name}\n".encode())
        file.flush()
        command = [sys.executable, "-u", "-X", "utf8", "-X", "faulthandler", *step.arguments]
        try:
            code = subprocess.run(command, cwd=ROOT, stdout=file, stderr=file, timeout=seconds).returncode
            ending = f"FAILED with code {code} after" if code else "finished in"
        except subprocess.TimeoutExpired:
            code, ending = 1, "STOPPED at its time limit after"
    lines = log.read_bytes()[start:].decode(errors="replace").strip().splitlines()
    cells = (line.removeprefix(ROW).partition("\t") for line in lines if line.startswith(ROW))
    rows = [(what, result) for what, _, result in cells]
    rows += [
        ("failed", line.partition(" ")[2][:200]) for line in lines if line.startswith(("FAILED ", "ERROR "))
    ]
    if lines and (code or not rows) and not lines[-1].startswith(ROW):
        rows.append(("last line", lines[-1][:200]))
    return [*rows, (ending, f"{time.monotonic() - started:.0f} s")]


def report(planned: Sequence[Step], seconds: float, folder: Path, own_limits: bool = True) -> bool:
    """Print the table and write it to `folder`, a step at a time. Whether no step failed or was left out."""
    deadline, log, complete = time.monotonic() + seconds, folder / "log.txt", True
    folder.mkdir(parents=True, exist_ok=True)
    log.write_bytes(b"")
    with (folder / "table.md").open("w", encoding="utf-8") as table:

        def write(*cells: str) -> None:
            for stream in (table, sys.stdout):
                print("|", " | ".join(cell.replace("|", "/") for cell in cells), "|", file=stream, flush=True)

        write("step", "what", "result")
        write("---", "---", "---")
        for step in planned:
            left = deadline - time.monotonic()
            rows = run(step, min(left, step.seconds) if own_limits else left, log)
            complete &= rows[-1][0] == "finished in"
            for row in rows:
                write(step.name, *row)
    return complete


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.gpu", description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("gpu-benchmark"), help="for table.md and log.txt")
    parser.add_argument("--only", nargs="+", metavar="STEP", help="these steps, each with all the time left")
    parser.add_argument("--minutes", type=float, default=8.75, help="the limit for all steps together")
    parser.add_argument("--whole", action="store_true", help="the presets at full size; use with --only")
    parser.add_argument("--cifar10", type=Path, metavar="PATH", help="CIFAR-10 as a folder or a .npz file")
    parser.add_argument("--rehearse", action="store_true", help="on the CPU, at a tiny size")
    options = parser.parse_args()
    planned = steps(options)
    if unknown := set(options.only or ()) - {step.name for step in planned}:
        parser.error(
            f"there is no step {min(unknown)}. Choose from: {', '.join(step.name for step in planned)}"
        )
    if options.only:
        planned = [step for step in planned if step.name in ("machine", *options.only)]
    complete = report(planned, 60 * options.minutes, options.out, not (options.only or options.rehearse))
    print(f"\nThe table and the log are in {options.out}.", file=sys.stderr)
    sys.exit(0 if complete else 1)


if __name__ == "__main__":
    main()
