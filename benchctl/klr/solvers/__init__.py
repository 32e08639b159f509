"""These modules solve kernel logistic regression. `path.CostPath` chooses among them."""
