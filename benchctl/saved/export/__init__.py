"""Write a saved model in other programs' formats."""
