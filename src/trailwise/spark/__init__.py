"""The readers and methods on Spark. Workers run the local code, and the driver holds what is known by node.

Nothing imports this package until Spark data is given.

- A reader shuffles rows by trail, or by pair of nodes. Each task runs the local reader and stores its steps
  on the executor's disk, until the network and all its results are gone. `read_edges` chooses unnamed columns
  from the first 5,000 rows, and messages give no row numbers. Each task decides from its own trails whether
  the log runs newest first.
- `with_nodes` and `with_links` bring their table to the driver, and count the steps without a link in one
  pass.
- `where` and `split` filter in each task, with DuckDB. The draws of `random()` are fixed when they are
  called.
- `rank` shuffles the counts by source once, and sums each block's evidence. Its summary takes two more
  passes.
- `adherence` shuffles by source, and sums each block by unit. The verdict's sample is drawn step by step,
  which keeps the most units in it; where the unit is the source, edge by edge.
- `compare` and `fit` bring each network's counts to the driver. `fit` then sums each unit's scores in the
  cluster, for its intervals.

Sums are added in another order than locally, so the last digits may differ.
"""
