"""From the SVM through Platt scaling to kernel logistic regression."""
