"""What a row of the table of cases says."""

from dataclasses import dataclass, field

# For `gets`: the driver's answer is its own business, so long as it is a failure.
FAILS = "fails"
# For `gets`: the case asks whether the program fails. If it works, the shim must be silent and change nothing.
MAY_FAIL = "may fail"


@dataclass(frozen=True)
class Expected:
    """A finding. Texts are looked for in its summary, facts and fixes; a tuple in `holds` offers alternatives."""

    severity: str
    code: str
    holds: tuple
    lacks: tuple


def error(code, *holds, lacks=()):
    return Expected("error", code, holds, tuple(lacks))


def warning(code, *holds, lacks=()):
    return Expected("warning", code, holds, tuple(lacks))


@dataclass
class Case:
    """One run, made bare and then under the shim. Output and exit status must be equal unless `rescued` is given."""

    name: str
    command: list  # Strings and artifacts.
    gets: object = 0  # The error code that ends the bare program: a number, a tuple of them, FAILS or MAY_FAIL.
    findings: list = field(default_factory=list)  # All that the shim says, in order.
    env: dict = field(default_factory=dict)
    fallback: str = "off"
    rescued: list = None  # A natively built command, whose output the program must give under the shim.
    then_fails: bool = False  # The rescued program goes on to a step that must fail.
    simulate: dict = field(default_factory=dict)  # Arguments of support.simulator.simulated().
    only: str = None  # "gpu" or "simulator"; the default is both.

    def __str__(self):
        return self.name
