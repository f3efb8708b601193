"""LOG...: pandas only reads the CAN logs, one at a time."""

import sys

import pandas

from stopwatch import timed

timed(lambda: sum(len(pandas.read_csv(log, header=None, names=range(12))) for log in sys.argv[1:]))
