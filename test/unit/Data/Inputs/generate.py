"""Writes the .npy files of this folder with NumPy, for NpyTest.cpp."""

from pathlib import Path

import numpy as np

here = Path(__file__).parent


def save(name: str, array: np.ndarray, version: tuple[int, int] | None = None) -> None:
    with open(here / f"{name}.npy", "wb") as file:
        np.lib.format.write_array(file, array, version)


for order, name in ("<", "little"), (">", "big"):
    for code in ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"]:
        info = np.iinfo(code)
        save(f"{code}-{name}", np.array([info.min, 1, min(info.max, 2**63 - 1)], order + code))
    for code in ["f2", "f4", "f8"]:
        save(f"{code}-{name}", np.array([-1.5, 2.0**-24, 65504, -np.inf, np.nan], order + code))

cube = np.arange(24).reshape(2, 3, 4)
for major in 1, 2, 3:
    save(f"version-{major}", cube, (major, 0))
save("fortran", np.asfortranarray(cube))
save("bool", np.array([True, False]))
save("scalar", np.array(2.5))
save("empty", np.zeros((0, 3)))
save("overflow", np.array([2**63], "u8"))
save("object", np.array([None]))
save("structured", np.zeros(1, [("a", "f8")]))
save("complex", np.array([1j]))
save("text", np.array(["a"]))
