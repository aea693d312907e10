"""The incidents that no other suite plays. scripts/scorecard.sh plays them all, and on Java too."""

import pytest
from incidents import INCIDENTS


@pytest.mark.parametrize("number", [7, 8, 9, 11, 12, 15, 17, 18, 19, 20, 21, 22, 23, 24])
def test_incident(stage, number):
    play, clients = INCIDENTS[number]
    play(stage, clients[0])
