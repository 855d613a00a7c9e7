import os
from collections.abc import Callable

__version__: str

class InputError(ValueError): ...
class RunError(RuntimeError): ...

class Machine:
    @property
    def name(self) -> str: ...
    @property
    def model(self) -> str: ...
    @property
    def nodes(self) -> int: ...
    @property
    def notes(self) -> list[str]: ...
    def to_json(self) -> str: ...
    def save(self, file: str | os.PathLike[str]) -> None: ...

def load_machine(file: str, /) -> Machine: ...
def calibrate(
    cluster: str,
    model: str | None,
    piecewise: bool,
    probe: bool | None,
    journal: str,
    programs: str,
    progress: Callable[[str], None],
    /,
) -> Machine: ...
def predict_workload(
    machine: Machine,
    workload: str,
    settings: dict[str, str],
    nodes: list[int],
    ranks_per_node: int | None,
    threads: int | None,
    best: bool,
    /,
) -> str: ...
def predict_collective(
    machine: Machine,
    collective: str,
    sizes: list[float],
    nodes: list[int],
    ranks_per_node: int | None,
    algorithm: str,
    memory: str,
    /,
) -> str: ...
