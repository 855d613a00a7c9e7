"""Readies a wheel for auditwheel: wheel_libraries.py WHEEL FOLDER. scripts/wheel runs it.

Ceres links SuiteSparse, parts of which are under the GPL, and LAPACK. hlogn's fits are dense and
solved by Eigen, so the wheel is cut loose from both, and gets the licences of the libraries that
remain. FOLDER gets the libraries that auditwheel must find first.
"""

import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

UNUSED = re.compile(
    r"lib(cholmod|spqr|cxsparse|c?amd|c?colamd|suitesparse|metis|lapack|atlas|\w*blas)"
)
#: What manylinux leaves to every system.
OF_ANY_SYSTEM = re.compile(r"lib(c|m|dl|rt|pthread|stdc\+\+|gcc_s|z)\.so|ld-linux")
#: A header of each.
COMPILED_IN = ["ceres/ceres.h", "eigen3/Eigen/Core", "nlohmann/json.hpp", "pybind11/pybind11.h"]
STAND_IN = "libhlogn-dense-only.so"


def output(*command: str | Path, search: Path | None = None) -> str:
    environment = dict(os.environ)
    if search:
        earlier = environment.get("LD_LIBRARY_PATH")
        environment["LD_LIBRARY_PATH"] = f"{search}:{earlier}" if earlier else str(search)
    return subprocess.check_output(command, text=True, env=environment)


def loaded_by(file: Path, search: Path | None = None) -> dict[str, Path]:
    found = re.findall(r"(\S+) => (/.+) \(0x", output("ldd", file, search=search))
    return {name: Path(path) for name, path in found}


def symbols_of(file: Path, which: str) -> set[str]:
    return {line.split()[-1] for line in output("nm", "-D", which, file).splitlines()}


def cut_loose(files: list[Path], stand_in: Path) -> None:
    """The functions that the files lose, and never call, would end the program with a message."""
    lost: set[str] = set()
    for file in files:
        unused = {name: path for name, path in loaded_by(file).items() if UNUSED.match(name)}
        defined = {name for path in unused.values() for name in symbols_of(path, "--defined-only")}
        lost |= defined & symbols_of(file, "--undefined-only")
        if unused:
            output("patchelf", *(it for name in unused for it in ("--remove-needed", name)), file)
            output("patchelf", "--add-needed", stand_in.name, file)
    source = "#include <stdio.h>\n#include <stdlib.h>\n" + "".join(
        f'void {name}(void) {{ fputs("hlogn: the wheel has no {name}\\n", stderr); abort(); }}\n'
        for name in sorted(lost)
    )
    compiler = [os.environ.get("CC", "cc"), "-shared", "-fPIC", f"-Wl,-soname,{stand_in.name}"]
    command = [*compiler, "-o", str(stand_in), "-x", "c", "-"]
    subprocess.run(command, input=source, text=True, check=True)


def notices_of(file: Path) -> dict[str, str]:
    """The copyright file of the Debian package that has the file, and the licences it points to."""
    if not shutil.which("dpkg-query"):
        return {}
    # A package may list /lib/x for what is now /usr/lib/x.
    pattern = "*" + str(file.resolve()).removeprefix("/usr")
    asked = subprocess.run(["dpkg-query", "-S", pattern], capture_output=True, text=True)
    package = asked.stdout.partition(":")[0]
    notice = Path("/usr/share/doc", package, "copyright")
    if not package or not notice.is_file():
        return {}
    text = notice.read_text()
    common = map(Path, re.findall(r"/usr/share/common-licenses/[\w.-]*\w", text))
    return {package: text} | {it.name: it.read_text() for it in common if it.is_file()}


def main(wheel: Path, folder: Path) -> None:
    with zipfile.ZipFile(wheel) as archive:
        members = {it: Path(archive.extract(it, folder / "wheel")) for it in archive.infolist()}
    own = [it for it in members.values() if it.is_file() and it.read_bytes()[:4] == b"\x7fELF"]
    originals = {name: path for it in own for name, path in loaded_by(it).items()}
    # Debian's Ceres is compiled in. Another may be a shared library.
    shared = [name for name in originals if name.startswith("libceres")]
    copies = [Path(shutil.copyfile(originals[name], folder / name)) for name in shared]
    cut_loose([*own, *copies], folder / STAND_IN)

    needed = {name for it in own for name in loaded_by(it, folder)} - {STAND_IN}
    if kept := sorted(filter(UNUSED.match, needed)):
        sys.exit(f"wheel: {', '.join(kept)} cannot be left out; build with Debian's libceres-dev")
    files = [originals[name] for name in sorted(needed) if not OF_ANY_SYSTEM.match(name)]
    notices: dict[str, str] = {}
    for file in [*files, *(Path("/usr/include", header) for header in COMPILED_IN)]:
        found = notices_of(file)
        if not found:
            print(f"wheel: add the licence of {file} before you pass it on", file=sys.stderr)
        notices |= found

    (metadata,) = (folder / "wheel").glob("*.dist-info")
    # auditwheel writes RECORD again.
    with zipfile.ZipFile(wheel, "w") as archive:
        for member, file in members.items():
            archive.writestr(
                member, b"" if member.is_dir() else file.read_bytes(), zipfile.ZIP_STORED
            )
        for name, text in notices.items():
            archive.writestr(f"{metadata.name}/licenses/bundled/{name}.txt", text)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
