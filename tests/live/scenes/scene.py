from dataclasses import dataclass, field

PARTITIONS = 3


@dataclass
class Scene:
    """One service, one fault or none, and one run of whylag. docs/scenes.md explains the dimensions."""

    name: str
    client: str
    shape: str = "loop"
    work: tuple = ("http 15",)  # the steps of an ordinary record
    rate: int = 10  # records a second
    fault: str = "none"
    step: str = ""  # what the fault adds to a record
    background: tuple = ()
    partitions: str = "all"  # which of them the fault strikes
    onset: str = "after"  # when the fault begins, against whylag's attaching
    transport: str = "plaintext"
    command: str = "report"
    seconds: int = 18
    seed: int | str = 0  # of the times and places of the fault
    arguments: dict = field(default_factory=dict)  # the service's. {http} and the like are the peers' addresses

    # Only named scenes set these.
    flags: tuple = ()  # whylag's
    topics: tuple = ()  # to create besides the one consumed
    calm: int = 0  # seconds for which whylag watches before the window that is graded
    during_calm: tuple = ()  # steps, each added to one record
    line: tuple = ()  # that the verdict must name: a file among the services, and text that only that line has
    ready_on: str = "done"  # the event that shows a record to have come through

    def __str__(self):
        fault = f"{self.fault} ({self.step:.20}) on {self.partitions}, {self.onset} attach" if self.step else self.fault
        linger = f" of {self.arguments['linger']} ms" if "linger" in self.arguments else ""
        return (
            f"{self.client} {self.shape}{linger}, {self.rate}/s of {' + '.join(self.work)}; fault: {fault}; "
            f"background: {' '.join(self.background) or 'none'}; {self.transport}, {self.command}"
            + "".join(f" {flag}" for flag in self.flags)
        )
