"""RecTools' SASRec, for `benchmarks.horizons`: `python sasrec.py TRAINING.csv LISTS.csv`.

RecTools needs NumPy 1, so this runs in an environment of its own. It prints the fit's CPU seconds.
"""

import sys
import time

import pandas as pd
import torch
from pytorch_lightning import seed_everything
from rectools.dataset import EventLog
from rectools.models import SASRecModel

torch.set_num_threads(1)
seed_everything(0, verbose=False)
rows = pd.read_csv(sys.argv[1])
# The rows are in order, and a count keeps that order among equal times.
moments = pd.to_datetime(range(len(rows)), unit="s")
events = pd.DataFrame(
    {"user_id": rows.user, "item_id": rows.item, "weight": 1, "datetime": moments}
)
data = EventLog.construct(events)
model = SASRecModel(
    n_factors=64, n_blocks=2, n_heads=1, session_max_len=50, batch_size=32, lr=0.002, epochs=80
)
start = time.process_time()
model.fit(data)
print(time.process_time() - start)
lists = model.recommend(rows.user.unique(), data, k=10, filter_viewed=True)
lists.rename(columns={"user_id": "user", "item_id": "item"}).to_csv(sys.argv[2], index=False)
