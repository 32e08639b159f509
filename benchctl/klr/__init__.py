"""This family leads from the SVM through Platt scaling to kernel logistic regression."""
