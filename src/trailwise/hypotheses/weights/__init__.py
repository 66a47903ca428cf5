"""A recipe bound to a network: weights that answer questions without an n x n matrix.

Nothing is approximated. Over all nodes, a hypothesis costs what its row totals cost:

- Categories, orders and recipes of the target alone take sums by category, or running sums.
- `same` on sets, `similar` on texts, and tables take sparse products.
- `different` on sets, and the adherence of `same` on sets or `similar` on texts, take running sums for the
  few tags or words that many nodes have, and the pairs that share any other.
- Any of these times `toward`, `same * same`, a product with a table, and mixtures keep those shortcuts.
- `near` and `close` take a spatial index or a sort, where most pairs are too far apart to have weight.
- The rest sweep all pairs in small blocks, and visit nodes with equal attributes once.
"""
