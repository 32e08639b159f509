"""Find the best fixed model in hindsight, against which regret is measured."""
