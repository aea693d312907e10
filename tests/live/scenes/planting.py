"""Which records a scene's fault strikes."""

import math

from .scene import PARTITIONS

RECORDS_FOR_EACH_SPIKE = 40
LONGEST_GAP_BETWEEN_SPIKES = 4
# These steps are slow only while a background job holds what they need, so it is the job that times the spikes.
CONTENDED = ("lock 0", "connection 0")


class Planter:
    def __init__(self, scene, random):
        self.scene, self.random = scene, random
        self.struck = {random.randrange(PARTITIONS)} if scene.partitions == "one" else set(range(PARTITIONS))
        self.slot = self.due = math.inf
        self.count = 0

    def begin_at(self, time):
        self.slot = self.due = time

    def most_records(self):
        """A hang on one partition is one bad record. On all it is a dead peer, whose connections must not run out."""
        scene = self.scene
        if scene.fault == "once" or (scene.fault, scene.partitions) == ("hang", "one"):
            return 1
        return PARTITIONS if (scene.fault, scene.shape) == ("hang", "async") else math.inf

    def steps_for(self, partition, time):
        """What the fault adds to a record that is sent now."""
        if not self.scene.step or partition not in self.struck or time < self.due or self.count >= self.most_records():
            return []
        self.count += 1
        if self.scene.fault == "spike" and self.scene.step not in CONTENDED:
            gap = min(RECORDS_FOR_EACH_SPIKE / self.scene.rate, LONGEST_GAP_BETWEEN_SPIKES)
            self.due = self.slot + gap * (0.5 + self.random.random())
            self.slot += gap
        return [self.scene.step]
