"""This family runs DOM and its rivals in decentralised online learning, simulated or over MPI."""
