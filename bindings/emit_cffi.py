"""Write a cffi module's C source from the headers: PACKAGE OUTPUT HEADER..."""

import re
import sys
from pathlib import Path

import cffi


def declarations(header: Path) -> str:
    """The header without what cffi cannot parse."""
    text = re.sub(r"#ifdef __cplusplus.*?#endif", "", header.read_text(), flags=re.S)
    return re.sub(r"^#.*", "", text, flags=re.M)


def main(package: str, output: str, *paths: str) -> None:
    headers = [Path(path) for path in paths]
    ffi = cffi.FFI()
    ffi.cdef("".join(map(declarations, headers)))
    ffi.set_source(f"{package}._cffi", "".join(f'#include "{h.name}"\n' for h in headers))
    ffi.emit_c_code(output)


if __name__ == "__main__":
    main(*sys.argv[1:])
