"""Checks the format, lint and types of the C++, shell, Python and JavaScript code. `make lint` runs it."""

import argparse
import io
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import cpp_lint
from cpp_lint import ROOT

CLANG_FORMAT = "clang-format-19"
TYPE_CHECK = [
    *"tsc --allowJs --checkJs --noEmit --strict --target es2022 --lib es2022,dom,dom.iterable".split(),
    *"--noUnusedLocals --noUnusedParameters --noImplicitReturns --allowUnreachableCode false".split(),
]


def files_under(path: Path) -> Iterator[Path]:
    """Skips build trees and hidden folders, but for .ci."""
    if path.is_file():
        yield path
    for folder, subfolders, names in os.walk(path):
        subfolders[:] = [
            name
            for name in subfolders
            if (name == ".ci" or not name.startswith("."))
            and not Path(folder, name, "CMakeCache.txt").exists()
        ]
        yield from (Path(folder, name) for name in names)


def is_shell(path: Path) -> bool:
    if path.suffix:
        return path.suffix == ".sh"
    with path.open("rb") as file:
        first_line = file.readline(100).strip()
    return first_line.startswith(b"#!") and first_line.endswith(b"sh")


def run(command: list[str], files: list[Path]) -> bool:
    if not files:
        return True
    passed = subprocess.run([*command, *map(str, files)], cwd=ROOT).returncode == 0
    print(f"{'ok' if passed else 'FAILED'}: {' '.join(command)} ({len(files)} files)")
    return passed


def lint(cpp: list[Path], shell: list[Path], python: list[Path], scripts: list[Path]) -> bool:
    typed = [path for path in python if not path.is_relative_to(ROOT / "tests")]
    results = [
        run([CLANG_FORMAT, "--dry-run", "--Werror"], cpp + scripts),
        # The page's files are one script, so each needs the others.
        run(TYPE_CHECK, sorted({each for path in scripts for each in path.parent.glob("*.js")})),
        run(["shellcheck"], shell),
        run([sys.executable, "-m", "flake8"], python),
    ]
    # Each folder of scripts is a set of top-level modules of its own.
    for folder in sorted({path.parent for path in typed}):
        results.append(run([sys.executable, "-m", "mypy"], [path for path in typed if path.parent == folder]))
    if cpp:
        results.append(cpp_lint.lint(cpp))
    return all(results)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, default=[ROOT], help="files or folders; default: all")
    parser.add_argument("--format", action="store_true", help="format in place instead of checking")
    args = parser.parse_args()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)  # Keeps our lines in order with the tools'.
    for path in args.paths:
        if not path.exists():
            parser.error(f"{path} does not exist")

    files = sorted({file for path in args.paths for file in files_under(path.resolve())})
    cpp = [path for path in files if path.suffix in (".cc", ".h")]
    shell = [path for path in files if is_shell(path)]
    python = [path for path in files if path.suffix == ".py"]
    scripts = [path for path in files if path.suffix == ".js"]
    if not cpp + shell + python + scripts:
        parser.error("these paths hold no C++, shell, Python or JavaScript")

    if args.format:
        passed = all(
            [run([CLANG_FORMAT, "-i"], cpp + scripts), run([sys.executable, "-m", "black", "-q"], python)]
        )
    else:
        passed = lint(cpp, shell, python, scripts)
        print("Lint passed." if passed else "Lint FAILED.")
    return 0 if passed else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (cpp_lint.LintError, OSError) as error:
        sys.exit(f"lint: {error}")
