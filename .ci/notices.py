"""Prints the licences of the crates that are built into the program for one target triple."""

import json
import subprocess
import sys
from pathlib import Path


def cargo(*args: str) -> str:
    return subprocess.run(["cargo", *args], check=True, capture_output=True, text=True).stdout


def licence_texts(crate: Path) -> list[str]:
    files = [file for file in sorted(crate.iterdir()) if file.is_file()]
    notices = [file for file in files if file.name.upper().startswith(("LICEN", "COPYING", "NOTICE"))]
    return [file.read_text(encoding="utf-8", errors="replace").strip() for file in notices]


def main(triple: str) -> None:
    tree = cargo("tree", "--target", triple, "--edges", "normal,no-proc-macro", "--prefix", "none")
    linked = {tuple(line.split()[:2]) for line in tree.splitlines()}
    packages = json.loads(cargo("metadata", "--format-version", "1", "--filter-platform", triple))["packages"]
    users_of_text: dict[str, list[str]] = {}
    for package in packages:
        if package["source"] and (package["name"], f"v{package['version']}") in linked:
            title = f"{package['name']} {package['version']}"
            print(f"{title}: {package['license']} ({package['repository']})")
            for text in licence_texts(Path(package["manifest_path"]).parent):
                users_of_text.setdefault(text, []).append(title)
    for text, users in users_of_text.items():
        print(f"\n{'=' * 78}\n{', '.join(users)}\n\n{text}")


if __name__ == "__main__":
    main(sys.argv[1])
